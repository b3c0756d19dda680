// What every kernel is told about its work. src/plan/dispatch.rs writes it.

// Where an operand's elements lie in its binding. All counts are elements, and a stride of 0 broadcasts.
struct Strides { offset: u32, row: u32, col: u32, batch: vec4u }

struct Params {
    m: u32,
    n: u32,
    k: u32,
    groups: u32,
    batch: vec4u,
    a: Strides,
    b: Strides,
    bias: Strides,
    c: Strides,
    alpha: f32,
    beta: f32,
    // Nonzero when c holds the sum over the earlier part of k.
    accumulate: u32,
    // A long axis is cut into `splits` parts of `split_length`, whose results lie `split_stride` apart.
    splits: u32,
    split_length: u32,
    split_stride: u32,
    batches: u32,
}

@group(0) @binding(0) var<uniform> params: Params;

const a_binding = 1;
const b_binding = 2;
const bias_binding = 3;
const c_binding = 4;

const QUAD = vec4u(0u, 1u, 2u, 3u);

struct Grid { @builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) size: vec3u }

// One axis holds only 65,535 workgroups, so the grid is a line folded over all three.
fn unfold(grid: Grid) -> u32 {
    return grid.id.x + grid.size.x * (grid.id.y + grid.size.y * grid.id.z);
}

fn ceil_div(value: u32, divisor: u32) -> u32 {
    return (value + divisor - 1u) / divisor;
}

fn batch_index(flat: u32) -> vec4u {
    let size = params.batch;
    if size.w == params.batches { return vec4u(0u, 0u, 0u, flat); }
    return vec4u(flat) / vec4u(size.y * size.z * size.w, size.z * size.w, size.w, 1u) % size;
}

fn locate(strides: Strides, batch: vec4u, row: u32, col: u32) -> u32 {
    return strides.offset + dot(strides.batch, batch) + row * strides.row + col * strides.col;
}

// Four columns of c, `spacing` apart. Where c is written element by element (SPREAD, in its access file),
// they lie far apart so that neighbouring invocations write neighbouring elements.
struct Quad { batch: u32, row: u32, col: u32, spacing: u32 }

// Counts through c by quads. Past the end, `batch` is `batches` or more.
fn quad_of(index: u32, spread: bool) -> Quad {
    let per_row = ceil_div(params.n, 4u);
    let row = index / per_row;
    return Quad(row / params.m, row % params.m, index % per_row * select(4u, 1u, spread), select(1u, per_row, spread));
}

// How many of a quad's columns lie inside c.
fn columns_inside(col: u32, spacing: u32) -> u32 {
    return dot(vec4u(col + QUAD * spacing < vec4u(params.n)), vec4u(1u));
}

// One matrix of the batch, and one stretch of its k.
struct Part { batch: vec4u, split: u32, start: u32, end: u32 }

fn part_of(layer: u32) -> Part {
    let split = layer % params.splits;
    let start = split * params.split_length;
    return Part(batch_index(layer / params.splits), split, start, min(start + params.split_length, params.k));
}
