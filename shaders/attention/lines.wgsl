// What the kernels of attention are told. A line is one head of one token.
// import common/grid

// The strides of the four axes of `Params.lines`, and of the positions.
struct Place { lines: vec4u, offset: u32, position: u32 }

struct Params {
    // These are the sizes of the batch, the key heads, the heads that share one, and the tokens.
    lines: vec4u,
    q: Place,
    k: Place,
    v: Place,
    mask: Place,
    y: Place,
    size: u32,
    value_size: u32,
    scale: f32,
    // WGSL has no constant for it.
    minus_infinity: f32,
    // This dispatch takes `positions` from `first_position` on, which are whole splits from `first_split` on.
    positions: u32,
    split_length: u32,
    first_split: u32,
    splits: u32,
    first_position: u32,
    // The first token sees the positions before this, and each later token one more.
    first_horizon: u32,
    groups: u32,
    // The driver cannot know that this is 0.
    zero: u32,
}

// Each line and split leaves here its largest score, the total of its weights, and its weighted sum of the values.
@group(0) @binding(partials_binding) var<storage, read_write> partials: array<f32>;

const LANES = 128u;
const LOWEST = -0x1.fffffep+127f;

// A matrix is one key head of one sequence. Its rows are the heads of the first token, then those of the next.
fn line_of(matrix: u32, row: u32) -> vec4u {
    return vec4u(matrix / params.lines.y, matrix % params.lines.y, row % params.lines.z, row / params.lines.z);
}

fn start_of(place: Place, line: vec4u) -> u32 {
    return place.offset + dot(place.lines, line);
}

fn partials_of(line: u32, split: u32) -> u32 {
    return (line * params.splits + split) * (params.value_size + 2u);
}

// Gives what a weight becomes when the peak that it is relative to rises.
fn fade(earlier: f32, peak: f32) -> f32 {
    return exp(max(earlier - peak, -200.0));
}

// Gives sums + weight · values. A position with no weight has no effect, even if its values are NaN or infinite.
fn weighed(sums: vec4f, weight: f32, values: vec4f) -> vec4f {
    return select(fma(vec4f(weight), values, sums), sums, bitcast<u32>(weight) == 0u);
}

// With nothing to attend to, the sums are zeros and stay so.
fn reciprocal(total: f32) -> f32 {
    return 1.0 / select(total, 1.0, bitcast<u32>(total) == 0u);
}
