// Rounds the rows of a to 8 bits for integer.wgsl. An invocation takes a group of 32 values. An outlier would leave the
// rest of its group few bits, so such a group also keeps what the rounding lost, in 8 bits more.
// import common/matrix
// import common/exponent

struct Params { extent: Extent, a: Strides, groups_in_row: u32 }

// Each sub-block has its codes, and then those of the remainders.
@group(0) @binding(rounded_binding) var<storage, read_write> rounded: array<vec4u>;
// These are a group's scale, which also carries a NaN or an infinity, the sum of its rounded values, and the scale of
// its remainders, which is 0 if it keeps none.
@group(0) @binding(factors_binding) var<storage, read_write> factors: array<vec4f>;

const LANES = 128u;
// A group has an outlier if most of its values other than 0 get codes under this.
const SMALL = 18.0;

fn packed(codes: vec4f) -> u32 {
    return dot(bitcast<vec4u>(vec4i(codes)) & vec4u(255u), vec4u(1u) << (8u * QUAD));
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let group = unfold(id, grid) * LANES + lane;
    let row = group / params.groups_in_row;
    if row >= params.extent.m * params.extent.batches { return; }
    let start = locate(params.a, batch_index(row / params.extent.m), row % params.extent.m, group % params.groups_in_row * 32u);
    var quads: array<vec4f, 8>;
    var sizes = vec4u();
    /* unroll */ for (var i = 0u; i < 8u; i++) {
        quads[i] = a_quad(start + (4u * i + QUAD) * params.a.col);
        sizes = max(sizes, bitcast<vec4u>(quads[i]) & vec4u(0x7fffffffu));
    }
    let peak = bitcast<f32>(max(max(sizes.x, sizes.y), max(sizes.z, sizes.w)));
    let inverse = 127.0 / max(peak * shrink(peak), 1.0);
    var words: array<vec4u, 4>;
    var sums = vec2f();
    var balance = 0.0;
    /* unroll */ for (var i = 0u; i < 8u; i++) {
        let exact = quads[i] * shrink(peak) * inverse;
        let codes = round(exact);
        let remainders = round((exact - codes) * 254.0);
        words[i / 4u * 2u][i % 4u] = packed(codes);
        words[i / 4u * 2u + 1u][i % 4u] = packed(remainders);
        sums += vec2f(dot(codes, vec4f(1.0)), dot(remainders, vec4f(1.0)));
        balance += dot(abs(sign(exact)), select(vec4f(-1.0), vec4f(1.0), abs(exact) < vec4f(SMALL)));
    }
    /* unroll */ for (var i = 0u; i < 4u; i++) { rounded[4u * group + i] = words[i]; }
    let fine = select(0.0, 1.0 / 254.0, balance > 0.0);
    factors[group] = peak / 127.0 * vec4f(1.0, sums.x + fine * sums.y, fine, 0.0);
}
