// What the kernels that multiply a by b in f32 are told.
// import matmul/epilogue

struct Params {
    extent: Extent,
    a: Strides,
    b: Strides,
    epilogue: Epilogue,
    k: u32,
    groups: u32,
    // k is cut into `splits` parts of `split_length`, whose results lie `split_stride` apart.
    splits: u32,
    split_length: u32,
    split_stride: u32,
}

// One matrix of the batch, and one stretch of its k.
struct Part { layer: Layer, start: u32, end: u32 }

fn part_of(index: u32) -> Part {
    // A division is a good part of a small product's time.
    var matrix = index;
    if params.splits > 1u { matrix /= params.splits; }
    let split = index - matrix * params.splits;
    let start = split * params.split_length;
    let layer = Layer(batch_index(matrix), split * params.split_stride);
    return Part(layer, start, min(start + params.split_length, params.k));
}
