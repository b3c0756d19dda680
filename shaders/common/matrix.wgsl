// Addresses a batch of strided matrices, for kernels whose `Params` have an `extent`.
// import common/grid

// The result is `batches` matrices of m × n, over up to four batch axes. The driver cannot know that `zero` is 0.
struct Extent { m: u32, n: u32, batches: u32, zero: u32, batch: vec4u }

// Where an operand's elements lie in its binding. All counts are elements, and a stride of 0 broadcasts.
struct Strides { offset: u32, row: u32, col: u32, batch: vec4u }

fn batch_index(flat: u32) -> vec4u {
    let size = params.extent.batch;
    if size.w == params.extent.batches { return vec4u(0u, 0u, 0u, flat); }
    return vec4u(flat) / vec4u(size.y * size.z * size.w, size.z * size.w, size.w, 1u) % size;
}

fn locate(strides: Strides, batch: vec4u, row: u32, col: u32) -> u32 {
    return strides.offset + dot(strides.batch, batch) + row * strides.row + col * strides.col;
}

// A quad is four columns of the result, `spacing` apart. Where it is written element by element (SPREAD, in its access
// file), they lie far apart so that neighbouring invocations write neighbouring elements.
struct Quad { batch: u32, row: u32, col: u32, spacing: u32 }

// Counts through the result by quads. Past the end, `batch` is `batches` or more.
fn quad_of(index: u32, spread: bool) -> Quad {
    let per_row = ceil_div(params.extent.n, 4u);
    let row = index / per_row;
    let col = index % per_row * select(4u, 1u, spread);
    return Quad(row / params.extent.m, row % params.extent.m, col, select(1u, per_row, spread));
}

// Gives a quad's columns. Those past the edge repeat the last, since a read out of bounds may hang a later barrier.
fn columns(col: u32, spacing: u32) -> vec4u {
    return min(col + QUAD * spacing, vec4u(params.extent.n - 1u));
}

fn locate_quad(strides: Strides, batch: vec4u, row: u32, cols: vec4u) -> vec4u {
    return locate(strides, batch, row, 0u) + cols * strides.col;
}

fn columns_inside(col: u32, spacing: u32) -> u32 {
    return dot(vec4u(col + QUAD * spacing < vec4u(params.extent.n)), vec4u(1u));
}

// Makes a value be rounded as if it were stored. A driver would otherwise contract a multiply and an add, and fused
// steps would give other bits than separate ones.
fn as_stored(value: vec4f) -> vec4f {
    return bitcast<vec4f>(bitcast<vec4u>(value) | vec4u(params.extent.zero));
}
