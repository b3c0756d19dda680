// What the kernels that turn each stretch of a row of x into a list are told.
// import topk/entry

struct Params {
    x_offset: u32,
    // This dispatch takes `cols` of each row of `row_length`.
    row_length: u32,
    cols: u32,
    stretch_length: u32,
    lists_in_row: u32,
    list_length: u32,
    groups: u32,
}
