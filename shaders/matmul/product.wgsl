// What the kernels that multiply a by b in f32 are told.
// import matmul/epilogue

struct Params {
    extent: Extent,
    a: Strides,
    b: Strides,
    epilogue: Epilogue,
    k: u32,
    groups: u32,
    // k is cut into `splits` splits of `split_length`, whose results lie `split_stride` apart.
    splits: u32,
    split_length: u32,
    split_stride: u32,
}

// 1 to sum (a − b)² in place of a · b.
const DISTANCE = 0u;

fn add_term(a: f32, b: vec4f, sums: vec4f) -> vec4f {
    if DISTANCE == 1u { return fma(a - b, a - b, sums); }
    return fma(vec4f(a), b, sums);
}

// Gives the sums of four steps of k, where `b` has a column for each.
fn distances(a: vec4f, b: mat4x4f) -> vec4f {
    return add_term(a.w, b[3], add_term(a.z, b[2], add_term(a.y, b[1], add_term(a.x, b[0], vec4f()))));
}

// One matrix of the batch, and one stretch of its k.
struct Split { layer: Layer, start: u32, end: u32 }

fn split_of(index: u32) -> Split {
    // A division is a good part of a small product's time.
    var matrix = index;
    if params.splits > 1u { matrix /= params.splits; }
    let split = index - matrix * params.splits;
    let start = split * params.split_length;
    let layer = Layer(batch_index(matrix), split * params.split_stride);
    return Split(layer, start, min(start + params.split_length, params.k));
}
