// Shares slices of both operands in workgroup memory. The plan links matmul/panel for a and for b.
// import matmul/tile

// This many steps of k are written out. Fewer compile sooner, and suit GPUs with small instruction caches.
const UNROLLED_K = 16u;
// 1 when k is shorter than one slice.
const SHALLOW = 0u;

const THREAD_SUMS = THREAD_M * THREAD_N;
// Small tiles serve short sums, and so skip the staging after the last slice. Large ones run faster with it.
const STAGES_FIRST = THREAD_SUMS <= 32u;
// This is where in a slice the next one's loads start.
const FETCH_STEP = min(select(0u, 3u, THREAD_SUMS == 64u), UNROLLED_K - 1u);
// An invocation has whole quads of rows, or else one row.
const ROWS_IN_QUAD = 4u;
const THREAD_QUADS_M = THREAD_M / ROWS_IN_QUAD;

const_assert ROWS_IN_QUAD == select(4u, 1u, THREAD_M == 1u);
const_assert THREAD_M % ROWS_IN_QUAD == 0u && TILE_K % UNROLLED_K == 0u;

struct Step { rows: array<vec4f, THREAD_QUADS_M>, cols: array<vec4f, THREAD_QUADS_N> }

// Neighbouring invocations own neighbouring quads, which keeps these reads free of bank conflicts.
fn read_step(any_k: u32, lane: u32) -> Step {
    let k = any_k % TILE_K;
    let a = k * a_QUADS + k / a_WIDTH * a_PADDING + lane / LANES_X % LANES_Y * ROWS_IN_QUAD / 4u;
    let b = k * b_QUADS + k / b_WIDTH * b_PADDING + lane % LANES_X;
    var step: Step;
    /* unroll */ for (var i = 0u; i < THREAD_QUADS_M; i++) {
        if THREAD_M == 1u { step.rows[i].x = a_panel[a][lane / LANES_X % 4u]; } else { step.rows[i] = a_panel[a + i * LANES_Y]; }
    }
    /* unroll */ for (var j = 0u; j < THREAD_QUADS_N; j++) { step.cols[j] = b_panel[b + j * LANES_X]; }
    return step;
}

// Gives the first step of the slice.
fn stage(lane: u32) -> Step {
    a_stage(lane);
    b_stage(lane);
    workgroupBarrier();
    return read_step(0u, lane);
}

// Going to and fro along the longer side lets each fma share a register with the one before: 5% faster on NVIDIA.
fn multiply(step: Step) {
    if DISTANCE == 1u {
        /* unroll */ for (var i = 0u; i < THREAD_M; i++) {
            /* unroll */ for (var j = 0u; j < THREAD_QUADS_N; j++) {
                sums[i][j] = add_term(step.rows[i / 4u][i % 4u], step.cols[j], sums[i][j]);
            }
        }
        return;
    }
    const SIDE = max(THREAD_M, THREAD_N);
    /* unroll */ for (var turn = 0u; turn < THREAD_SUMS; turn++) {
        const along = select(turn % SIDE, SIDE - 1u - turn % SIDE, turn / SIDE % 2u == 1u);
        const i = select(along, turn / SIDE, SIDE == THREAD_N);
        const j = select(turn / SIDE, along, SIDE == THREAD_N);
        sums[i][j / 4u][j % 4u] = fma(step.rows[i / 4u][i % 4u], step.cols[j / 4u][j % 4u], sums[i][j / 4u][j % 4u]);
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let group = unfold(id, grid);
    if group >= params.groups { return; }
    let corner = corner_of(group);
    let a_stride = select(params.a.col, 1u, a_ALONG_K == 1u);
    let b_stride = select(params.b.row, 1u, b_ALONG_K == 1u);

    // The slice that is not whole comes first, so the loop needs no masks.
    let depth = corner.split.end - corner.split.start;
    let slices = ceil_div(depth, TILE_K);
    var advance = depth - (slices - 1u) * TILE_K;
    a_fetch_first(lane, corner, a_stride, advance, MINUS_ZERO);
    b_fetch_first(lane, corner, b_stride, advance, 0.0);

    var step: Step;
    if !STAGES_FIRST { step = stage(lane); }
    for (var slice = 0u; slice < slices; slice++) {
        if STAGES_FIRST { step = stage(lane); }
        // After the last slice, the loads go over old ground.
        advance -= select(min(TILE_K, corner.split.end), 0u, slice + 1u < slices);
        for (var stretch = 0u; stretch < TILE_K / UNROLLED_K; stretch++) {
            /* unroll */ for (var k = 0u; k < UNROLLED_K; k++) {
                if SHALLOW == 0u && k == FETCH_STEP && stretch == 0u {
                    a_fetch(advance, a_stride);
                    b_fetch(advance, b_stride);
                }
                let next = read_step(stretch * UNROLLED_K + k + 1u, lane);
                multiply(step);
                step = next;
            }
        }
        workgroupBarrier();
        if !STAGES_FIRST { step = stage(lane); }
        advance = TILE_K;
    }

    /* unroll */ for (var i = 0u; i < THREAD_M; i++) {
        /* unroll */ for (var j = 0u; j < THREAD_QUADS_N; j++) {
            let row = corner.row + (lane / LANES_X + i / 4u * LANES_Y) * ROWS_IN_QUAD + i % 4u;
            finish(corner.split.layer, row, corner.col + (lane % LANES_X + j * LANES_X) * QUAD_STEP, SPACING, sums[i][j]);
        }
    }
}
