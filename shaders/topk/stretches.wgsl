// What the kernels that turn each stretch of a row of x into a list are told.
// import topk/entry

struct Params {
    x_offset: u32,
    allowed_offset: u32,
    // This dispatch takes `cols` of each row of `row_length`.
    row_length: u32,
    cols: u32,
    stretch_length: u32,
    lists_in_row: u32,
    list_length: u32,
    groups: u32,
}

// `source` is where the row starts. Past the end, or where a filter has 0, it is the key of padding.
fn key_at(source: u32, index: u32) -> u32 {
    let col = min(index, params.cols - 1u);
    let is_allowed = !allowed_given || (bitcast<u32>(allowed_element(params.allowed_offset + col)) << 1u) != 0u;
    return select(0u, key_of(x_element(source + col)), index < params.cols && is_allowed);
}
