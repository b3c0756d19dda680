// Uses no workgroup memory and no barrier, and leaves sharing to the caches: for GPUs such as Mali and Adreno,
// and for software ones. It takes four steps of k at a time.
// import matmul/tile

// 1 when the operand is contiguous along k, 0 when along its lines.
const a_ALONG_K = 1u;
const b_ALONG_K = 0u;

// An invocation has whole quads of rows, or else a pair.
const THREAD_QUADS_M = 2u;

const_assert THREAD_M == 4u * THREAD_QUADS_M || (THREAD_M == 2u && THREAD_QUADS_M == 1u);
const_assert TILE_K == 4u;

var<private> rows: array<vec4u, THREAD_QUADS_M>;
var<private> cols: array<vec4u, THREAD_QUADS_N>;

// `steps` are of k, from the split's start.
fn multiply(steps: vec4u, inside: vec4<bool>) {
    // Each matrix is indexed by step, then line.
    var a: array<mat4x4f, THREAD_QUADS_M>;
    var b: array<mat4x4f, THREAD_QUADS_N>;
    /* unroll */ for (var i = 0u; i < THREAD_QUADS_M; i++) {
        /* unroll */ for (var e = 0u; e < 4u; e++) {
            if a_ALONG_K == 1u {
                a[i][e] = select(vec4f(MINUS_ZERO), a_quad(rows[i][e] + steps), inside);
            } else {
                a[i][e] = select(vec4f(MINUS_ZERO), a_quad(rows[i] + steps[e] * params.a.col), inside[e]);
            }
        }
        if a_ALONG_K == 1u { a[i] = transpose(a[i]); }
    }
    /* unroll */ for (var j = 0u; j < THREAD_QUADS_N; j++) {
        /* unroll */ for (var e = 0u; e < 4u; e++) {
            if b_ALONG_K == 1u {
                b[j][e] = select(vec4f(), b_quad(cols[j][e] + steps), inside);
            } else {
                b[j][e] = select(vec4f(), b_quad(cols[j] + steps[e] * params.b.row), inside[e]);
            }
        }
        if b_ALONG_K == 1u { b[j] = transpose(b[j]); }
    }
    /* unroll */ for (var e = 0u; e < 4u; e++) {
        /* unroll */ for (var i = 0u; i < THREAD_M; i++) {
            /* unroll */ for (var j = 0u; j < THREAD_QUADS_N; j++) { sums[i][j] = add_term(a[i / 4u][e][i % 4u], b[j][e], sums[i][j]); }
        }
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let group = unfold(id, grid);
    if group >= params.groups { return; }
    let corner = corner_of(group);
    let row = corner.row + lane / LANES_X * THREAD_M;
    let col = corner.col + lane % LANES_X * QUAD_STEP;
    if row >= params.extent.m || col >= params.extent.n { return; }
    /* unroll */ for (var i = 0u; i < THREAD_QUADS_M; i++) { rows[i] = a_starts(corner, lane / LANES_X * THREAD_M / 4u + i); }
    if THREAD_M == 2u { rows[0] = select(rows[0].xyxy, rows[0].zwzw, lane / LANES_X % 2u == 1u); }
    /* unroll */ for (var j = 0u; j < THREAD_QUADS_N; j++) { cols[j] = b_starts(corner, lane % LANES_X + j * LANES_X); }

    let depth = corner.split.end - corner.split.start;
    var k = 0u;
    for (; k + 4u <= depth; k += 4u) { multiply(k + QUAD, vec4(true)); }
    if k < depth { multiply(min(k + QUAD, vec4u(depth - 1u)), k + QUAD < vec4u(depth)); }

    /* unroll */ for (var i = 0u; i < THREAD_M; i++) {
        /* unroll */ for (var j = 0u; j < THREAD_QUADS_N; j++) { finish(corner.split.layer, row + i, col + j * LANES_X * QUAD_STEP, SPACING, sums[i][j]); }
    }
}
