// Crout's LU with partial pivoting, in place, a block of columns at a time. L has the pivots, and U has ones on its
// diagonal. The same steps, run on right-hand sides, solve with the factors. crates/ops/src/lu.rs has the layout.
// import common/grid

struct Params {
    // This counts quads, as the three that describe the target do.
    offset: u32,
    size: u32,
    // This is the first row and column of the block on the diagonal.
    corner: u32,
    // The target is the rest of the matrix, or the right-hand sides.
    target_start: u32,
    target_pitch: u32,
    target_width: u32,
    // These are the rows that an update takes.
    top: u32,
    bottom: u32,
    is_upper: u32,
    is_definite: u32,
}

const BLOCK = 32u;
const QUADS = BLOCK / 4u;
const LANES = 128u;

@group(0) @binding(values_binding) var<storage, read_write> values: array<vec4f>;

fn in_panel(row: u32) -> u32 {
    return params.offset + (row * params.size + params.corner) / 4u;
}

fn in_target(row: u32, quad: u32) -> u32 {
    return params.offset + params.target_start + row * params.target_pitch + quad;
}
