// Moves one slice of an operand, TILE_K steps of its lines (rows of a, or columns of b), through registers into
// workgroup memory, as quads of lines. An invocation always loads the same lines, so it
// clamps them to the edge only once.

const OPERAND_LINES = 64u;
// 1 when the operand is contiguous along k, 0 when along its lines.
const OPERAND_ALONG_K = 0u;
// A load takes this many steps of k. With 4, a quad along k is read from each of four lines, and transposed.
const OPERAND_WIDTH = 1u;
// This many invocations share each quad of lines.
const OPERAND_SHARERS = 8u;

const OPERAND_QUADS = OPERAND_LINES / 4u;
// These are the quads of one invocation, and the gap between them.
const OPERAND_SETS = OPERAND_QUADS * OPERAND_SHARERS / LANES;
const OPERAND_GAP = LANES / OPERAND_SHARERS;
// The loads from each quad, and the steps of k between them.
const OPERAND_STRIDE = OPERAND_SHARERS * OPERAND_WIDTH;
const OPERAND_LOADS = TILE_K / OPERAND_STRIDE;
// Neighbours that store down a column of the panel would hit one bank without the padding.
const OPERAND_PADDING = OPERAND_ALONG_K * max(1u, 8u / OPERAND_SHARERS);
const OPERAND_PITCH = OPERAND_WIDTH * OPERAND_QUADS + OPERAND_PADDING;

// `Tile::new` in crates/kernel/src/tile.rs makes no other.
const_assert OPERAND_SETS * OPERAND_GAP == OPERAND_QUADS && OPERAND_GAP * OPERAND_SHARERS == LANES;
const_assert OPERAND_LOADS * OPERAND_STRIDE == TILE_K;

// Chromium clamps an index unless one function's own arithmetic bounds it, which costs a sixth of the speed.
// Hence the remainders that change nothing, wherever this is indexed.
var<workgroup> OPERAND_panel: array<vec4f, TILE_K / OPERAND_WIDTH * OPERAND_PITCH>;

var<private> OPERAND_index: array<vec4u, OPERAND_SETS>;
var<private> OPERAND_next: array<array<array<vec4f, OPERAND_WIDTH>, OPERAND_LOADS>, OPERAND_SETS>;

// Gives the first quad of lines, and the first k, that an invocation loads. Neighbours read neighbouring memory.
fn OPERAND_place(lane: u32) -> vec2u {
    if OPERAND_ALONG_K == 1u { return vec2u(lane / OPERAND_SHARERS, lane % OPERAND_SHARERS * OPERAND_WIDTH); }
    return vec2u(lane % OPERAND_GAP, lane / OPERAND_GAP);
}

fn OPERAND_load(at: vec4u) -> array<vec4f, OPERAND_WIDTH> {
    var steps: array<vec4f, OPERAND_WIDTH>;
    if OPERAND_WIDTH == 1u {
        steps[0] = OPERAND_quad(at);
        return steps;
    }
    let lines = mat4x4f(OPERAND_quad(at.x + QUAD), OPERAND_quad(at.y + QUAD), OPERAND_quad(at.z + QUAD), OPERAND_quad(at.w + QUAD));
    /* unroll */ for (var j = 0u; j < OPERAND_WIDTH; j++) { steps[j] = vec4f(lines[0][j], lines[1][j], lines[2][j], lines[3][j]); }
    return steps;
}

// Loads the first `depth` steps, and pads the slice with `zero`.
fn OPERAND_fetch_first(lane: u32, corner: Corner, k_stride: u32, depth: u32, zero: f32) {
    let place = OPERAND_place(lane);
    /* unroll */ for (var s = 0u; s < OPERAND_SETS; s++) {
        let starts = OPERAND_starts(corner, place.x + s * OPERAND_GAP);
        OPERAND_index[s] = starts + place.y * k_stride;
        /* unroll */ for (var i = 0u; i < OPERAND_LOADS; i++) {
            let k = place.y + i * OPERAND_STRIDE;
            let steps = OPERAND_load(starts + select(0u, k, k < depth) * k_stride);
            /* unroll */ for (var j = 0u; j < OPERAND_WIDTH; j++) { OPERAND_next[s][i][j] = select(vec4f(zero), steps[j], k < depth); }
        }
    }
}

fn OPERAND_fetch(advance: u32, k_stride: u32) {
    /* unroll */ for (var s = 0u; s < OPERAND_SETS; s++) {
        OPERAND_index[s] += advance * k_stride;
        /* unroll */ for (var i = 0u; i < OPERAND_LOADS; i++) { OPERAND_next[s][i] = OPERAND_load(OPERAND_index[s] + i * OPERAND_STRIDE * k_stride); }
    }
}

fn OPERAND_stage(lane: u32) {
    let first = OPERAND_place(lane).y % OPERAND_STRIDE / OPERAND_WIDTH * OPERAND_PITCH + OPERAND_place(lane).x % OPERAND_GAP;
    /* unroll */ for (var s = 0u; s < OPERAND_SETS; s++) {
        /* unroll */ for (var i = 0u; i < OPERAND_LOADS; i++) {
            /* unroll */ for (var j = 0u; j < OPERAND_WIDTH; j++) {
                OPERAND_panel[first + i * OPERAND_SHARERS * OPERAND_PITCH + j * OPERAND_QUADS + s * OPERAND_GAP] = OPERAND_next[s][i][j];
            }
        }
    }
}
