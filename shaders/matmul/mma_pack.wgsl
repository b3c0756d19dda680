// Prepares one operand, seen as m lines of k, for mma.wgsl. It writes
// zero-padded f16 fragments in the order that kernel reads them: [batch][panel][step][term][line][16].
// import common/matrix
// import matmul/mma_scale

struct Params {
    extent: Extent,
    a: Strides,
    k: u32,
    groups: u32,
    padded_lines: u32,
    // A step is 16 values along k.
    steps: u32,
    first_magnitude: u32,
}

// 0 only measures each line. 1 rounds each value to one f16, and 2 splits it into a high and a low f16.
const TERMS = 1u;

const LANES = 128u;
const STEPS = 8u;

@group(0) @binding(fragments_binding) var<storage, read_write> fragments: array<vec4u>;
// These are the bits of each line's largest magnitude.
@group(0) @binding(magnitudes_binding) var<storage, read_write> magnitudes: array<atomic<u32>>;

fn load(batch: vec4u, line: u32, depth: u32) -> vec4f {
    // With no branch around it, the compiler can start every load before the first is used.
    let live = line < params.extent.m && depth < params.k;
    let quad = a_quad(locate_quad(params.a, batch, min(line, params.extent.m - 1u), min(depth + QUAD, vec4u(params.k - 1u))));
    return select(vec4f(), quad, depth + QUAD < vec4u(select(0u, params.k, live)));
}

fn to_halves(one: vec4f, other: vec4f) -> vec4u {
    return vec4u(pack2x16float(one.xy), pack2x16float(one.zw), pack2x16float(other.xy), pack2x16float(other.zw));
}

// This uses a mask, because compilers fold x - f32(f16(x)) to zero.
fn high_term(x: vec4f) -> vec4f {
    return bitcast<vec4f>(bitcast<vec4u>(x) & vec4u(0xffffe000u));
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let forward = unfold(id, grid);
    if forward >= params.groups { return; }
    // Packing runs backwards, to start on what measuring left in the cache.
    let group = select(params.groups - 1u - forward, forward, TERMS == 0u);
    let steps = params.steps;
    let groups_in_panel = ceil_div(steps, STEPS);
    let panel = group / groups_in_panel;
    let padded_line = panel * PANEL + lane / 2u;
    let batch = batch_index(padded_line / params.padded_lines);
    let line = padded_line % params.padded_lines;
    let magnitude = &magnitudes[params.first_magnitude + padded_line];

    var scale = vec4f();
    if TERMS > 0u { scale = power_of_two(vec4i(-excess_exponent(atomicLoad(magnitude)))); }
    var quads: array<array<vec4f, 2>, STEPS>;
    let first_turn = group % groups_in_panel * STEPS;
    /* unroll */ for (var i = 0u; i < STEPS; i++) {
        let depth = (first_turn + i) * 16u + lane % 2u * 8u;
        quads[i] = array(load(batch, line, depth), load(batch, line, depth + 4u));
    }

    var largest = vec4u();
    /* unroll */ for (var i = 0u; i < STEPS; i++) {
        let turn = first_turn + i;
        let one = quads[i][0];
        let other = quads[i][1];
        largest = max(largest, max(bitcast<vec4u>(one) << vec4u(1u), bitcast<vec4u>(other) << vec4u(1u)));
        let at = (panel * steps + turn) * TERMS * STEP_WORDS + lane;
        if TERMS == 1u && turn < steps { fragments[at] = to_halves(one * scale, other * scale); }
        if TERMS == 2u && turn < steps {
            let high = array(high_term(one * scale), high_term(other * scale));
            fragments[at] = to_halves(high[0], high[1]);
            fragments[at + STEP_WORDS] = to_halves(one * scale - high[0], other * scale - high[1]);
        }
    }
    if TERMS == 0u { atomicMax(magnitude, max(max(largest.x, largest.y), max(largest.z, largest.w)) >> 1u); }
}
