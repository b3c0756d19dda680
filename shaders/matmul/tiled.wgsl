// A workgroup computes one TILE_M × TILE_N block of c, and each invocation keeps
// THREAD_M × THREAD_N of it in registers.
//
// Both tiles hold quads that run along the outer axis (m or n), whichever way the operand lies in
// memory. Gathering those from four rows costs less than an inner loop over quads along k.
// import matmul/product

const TILE_M = 64u;
const TILE_N = 128u;
const TILE_K = 16u;
const THREAD_M = 8u;
const THREAD_N = 8u;
// 1 when the operand is contiguous along k, 0 when along its outer axis.
const A_ALONG_K = 1u;
const B_ALONG_K = 0u;
// Written out in full, the 32 steps of a small tile take longer to compile than a first result may.
const UNROLLED_K = 16u;

const LANES_X = TILE_N / THREAD_N;
const LANES_Y = TILE_M / THREAD_M;
const LANES = LANES_X * LANES_Y;
const QUADS_M = TILE_M / 4u;
const QUADS_N = TILE_N / 4u;
const THREAD_QUADS_M = THREAD_M / 4u;
const THREAD_QUADS_N = THREAD_N / 4u;
const LOADS_A = QUADS_M * TILE_K / LANES;
const LOADS_B = QUADS_N * TILE_K / LANES;
// Neighbours that store down a column of the tile would hit one bank without the padding.
const PITCH_A = QUADS_M + A_ALONG_K;
const PITCH_B = QUADS_N + B_ALONG_K;
// Columns between the quads of b, and within one.
const QUAD_STEP = select(4u, 1u, SPREAD);
const SPACING = select(1u, QUADS_N, SPREAD);

// `Tile::new` in src/kernel/tile.rs makes no other.
const_assert THREAD_M % 4u == 0u && THREAD_N % 4u == 0u && TILE_M % THREAD_M == 0u && TILE_N % THREAD_N == 0u;
const_assert LOADS_A * LANES == QUADS_M * TILE_K && LOADS_B * LANES == QUADS_N * TILE_K && TILE_K % UNROLLED_K == 0u;

var<workgroup> tile_a: array<vec4f, TILE_K * PITCH_A>;
var<workgroup> tile_b: array<vec4f, TILE_K * PITCH_B>;

var<private> index_a: array<u32, LOADS_A>;
var<private> index_b: array<u32, LOADS_B>;
var<private> next_a: array<vec4f, LOADS_A>;
var<private> next_b: array<vec4f, LOADS_B>;

// The (quad, k) that a slot loads. Neighbouring slots are neighbours in memory.
fn place(slot: u32, along_k: u32, quads: u32) -> vec2u {
    if along_k == 1u { return vec2u(slot / TILE_K, slot % TILE_K); }
    return vec2u(slot % quads, slot / quads);
}

// Reads the next slice into registers, so that its latency hides behind the arithmetic.
fn prefetch() {
    /* unroll */ for (var i = 0u; i < LOADS_A; i++) {
        next_a[i] = a_quad(index_a[i], select(1u, params.a.row, A_ALONG_K == 1u));
        index_a[i] += TILE_K * select(params.a.col, 1u, A_ALONG_K == 1u);
    }
    /* unroll */ for (var i = 0u; i < LOADS_B; i++) {
        next_b[i] = b_quad(index_b[i], SPACING * select(1u, params.b.col, B_ALONG_K == 1u));
        index_b[i] += TILE_K * select(params.b.row, 1u, B_ALONG_K == 1u);
    }
}

// Only the end of k needs zeros. Junk past the end of m or n lands in sums that are never stored.
fn stage(lane: u32, remaining: u32) {
    if remaining < TILE_K {
        /* unroll */ for (var i = 0u; i < LOADS_A; i++) {
            next_a[i] = select(vec4f(), next_a[i], place(lane + i * LANES, A_ALONG_K, QUADS_M).y < remaining);
        }
        /* unroll */ for (var i = 0u; i < LOADS_B; i++) {
            next_b[i] = select(vec4f(), next_b[i], place(lane + i * LANES, B_ALONG_K, QUADS_N).y < remaining);
        }
    }
    /* unroll */ for (var i = 0u; i < LOADS_A; i++) {
        let at = place(lane + i * LANES, A_ALONG_K, QUADS_M);
        tile_a[at.y * PITCH_A + at.x] = next_a[i];
    }
    /* unroll */ for (var i = 0u; i < LOADS_B; i++) {
        let at = place(lane + i * LANES, B_ALONG_K, QUADS_N);
        tile_b[at.y * PITCH_B + at.x] = next_b[i];
    }
}

@compute @workgroup_size(LANES)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
    let group = unfold(grid);
    if group >= params.groups { return; }
    let tiles = vec2u(ceil_div(params.extent.n, TILE_N), ceil_div(params.extent.m, TILE_M));
    let first_col = group % tiles.x * TILE_N;
    let first_row = group / tiles.x % tiles.y * TILE_M;
    let part = part_of(group / (tiles.x * tiles.y));

    /* unroll */ for (var i = 0u; i < LOADS_A; i++) {
        let at = place(lane + i * LANES, A_ALONG_K, QUADS_M);
        let row = first_row + at.x * 4u;
        index_a[i] = locate(params.a, part.layer.batch, select(0u, row, row < params.extent.m), part.start + at.y);
    }
    /* unroll */ for (var i = 0u; i < LOADS_B; i++) {
        let at = place(lane + i * LANES, B_ALONG_K, QUADS_N);
        let col = first_col + at.x * QUAD_STEP;
        index_b[i] = locate(params.b, part.layer.batch, part.start + at.y, select(0u, col, col < params.extent.n));
    }

    // Neighbouring invocations own neighbouring quads, which keeps tile reads free of bank conflicts.
    let x = lane % LANES_X;
    let y = lane / LANES_X;
    var sums: array<array<vec4f, THREAD_QUADS_N>, THREAD_M>;

    prefetch();
    let depth = part.end - part.start;
    let slices = ceil_div(depth, TILE_K);
    for (var slice = 0u; slice < slices; slice++) {
        stage(lane, depth - slice * TILE_K);
        workgroupBarrier();
        prefetch();
        for (var stretch = 0u; stretch < TILE_K / UNROLLED_K; stretch++) {
            /* unroll */ for (var offset = 0u; offset < UNROLLED_K; offset++) {
                let d = stretch * UNROLLED_K + offset;
                var rows: array<vec4f, THREAD_QUADS_M>;
                var cols: array<vec4f, THREAD_QUADS_N>;
                /* unroll */ for (var i = 0u; i < THREAD_QUADS_M; i++) { rows[i] = tile_a[d * PITCH_A + y + i * LANES_Y]; }
                /* unroll */ for (var j = 0u; j < THREAD_QUADS_N; j++) { cols[j] = tile_b[d * PITCH_B + x + j * LANES_X]; }
                /* unroll */ for (var i = 0u; i < THREAD_M; i++) {
                    /* unroll */ for (var j = 0u; j < THREAD_QUADS_N; j++) {
                        sums[i][j] = fma(vec4f(rows[i / 4u][i % 4u]), cols[j], sums[i][j]);
                    }
                }
            }
        }
        workgroupBarrier();
    }

    /* unroll */ for (var i = 0u; i < THREAD_M; i++) {
        /* unroll */ for (var j = 0u; j < THREAD_QUADS_N; j++) {
            let row = first_row + (y + i / 4u * LANES_Y) * 4u + i % 4u;
            finish(part.layer, row, first_col + (x + j * LANES_X) * QUAD_STEP, SPACING, sums[i][j]);
        }
    }
}
