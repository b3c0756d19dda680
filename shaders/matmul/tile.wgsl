// A workgroup computes one TILE_M × TILE_N block of c, and each invocation keeps THREAD_M × THREAD_N of it in
// registers. Every sum takes the steps of k in order, one fma each, so all tiles give the same bits.
// import matmul/product

const TILE_M = 64u;
const TILE_N = 128u;
const TILE_K = 16u;
const THREAD_M = 8u;
const THREAD_N = 8u;

const LANES_X = TILE_N / THREAD_N;
const LANES_Y = TILE_M / THREAD_M;
const LANES = LANES_X * LANES_Y;
const THREAD_QUADS_N = THREAD_N / 4u;
// These count the columns between the quads of b, and between the values of one quad.
const QUAD_STEP = select(4u, 1u, SPREAD);
const SPACING = select(1u, TILE_N / 4u, SPREAD);

const_assert LANES_X * THREAD_N == TILE_N && LANES_Y * THREAD_M == TILE_M && THREAD_N % 4u == 0u;

var<private> sums: array<array<vec4f, THREAD_QUADS_N>, THREAD_M>;

struct Corner { row: u32, col: u32, split: Split }

fn corner_of(group: u32) -> Corner {
    let across = ceil_div(params.extent.n, TILE_N);
    let line = group / across;
    let down = ceil_div(params.extent.m, TILE_M);
    var layer = 0u;
    if line >= down { layer = line / down; }
    return Corner((line - layer * down) * TILE_M, (group - line * across) * TILE_N, split_of(layer));
}

// Gives where each line of one of the tile's quads starts. Past an edge the last line is repeated, into sums that are
// never stored.
fn a_starts(corner: Corner, quad: u32) -> vec4u {
    let rows = min(corner.row + quad * 4u + QUAD, vec4u(params.extent.m - 1u));
    return locate(params.a, corner.split.layer.batch, 0u, corner.split.start) + rows * params.a.row;
}

fn b_starts(corner: Corner, quad: u32) -> vec4u {
    return locate_quad(params.b, corner.split.layer.batch, corner.split.start, columns(corner.col + quad * QUAD_STEP, SPACING));
}

// Padding a with this and b with 0 leaves even the sign of a zero sum alone.
const MINUS_ZERO = -0.0f;
