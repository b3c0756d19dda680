// What the kernels that look up rows share. They count in values, or else in bytes.
// The plan links a file with `index_of(value: f32) -> u32`, which is `bound` or more for a bad index.
// import common/grid

const LANES = 128u;

// This dispatch writes those elements of y from `start` to `end` that come from its part of the table.
struct Params {
    indices_offset: u32,
    table_offset: u32,
    y_offset: u32,
    start: u32,
    end: u32,
    table_start: u32,
    table_end: u32,
    // Each layer of y takes `count` indices. Those that are bound start at `first_index`.
    count: u32,
    first_index: u32,
    bound: u32,
    width: u32,
}

// Gives the index that an element of y comes from.
fn index_at(at: u32) -> u32 {
    return index_of(indices_element(params.indices_offset + at / params.width % params.count - params.first_index));
}

fn source_of(at: u32, index: u32) -> u32 {
    return (at / params.width / params.count * params.bound + index) * params.width + at % params.width;
}
