// Rounds the rows of a to 8 bits for integer.wgsl. An invocation takes a group of 32 values.
// import common/matrix
// import common/exponent

struct Params { extent: Extent, a: Strides, groups_in_row: u32 }

@group(0) @binding(rounded_binding) var<storage, read_write> rounded: array<vec4u>;
// A group's scale, which also carries a NaN or an infinity, and the sum of its rounded values.
@group(0) @binding(factors_binding) var<storage, read_write> factors: array<vec2f>;

const LANES = 128u;

@compute @workgroup_size(LANES)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
    let group = unfold(grid) * LANES + lane;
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
    var words: array<vec4u, 2>;
    var sums = vec4i();
    /* unroll */ for (var i = 0u; i < 8u; i++) {
        let codes = vec4i(round(quads[i] * shrink(peak) * inverse));
        sums += codes;
        words[i / 4u][i % 4u] = dot(bitcast<vec4u>(codes) & vec4u(255u), vec4u(1u) << (8u * QUAD));
    }
    rounded[2u * group] = words[0];
    rounded[2u * group + 1u] = words[1];
    factors[group] = peak / 127.0 * vec2f(1.0, f32(dot(sums, vec4i(1))));
}
