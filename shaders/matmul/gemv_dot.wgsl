// A few rows of a times a large b that is contiguous along k: each result is a dot product.
// A team walks along k together, over four columns of b.
// import matmul/product
// import common/team

const ROWS = 1u;
const TEAM = 16u;

const LANES = 128u;
const TEAMS = LANES / TEAM;
const MEMBER_STRIDE = 1u;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let group = unfold(id, grid);
    if group >= params.groups { return; }
    let tiles = ceil_div(params.extent.n, TEAMS * 4u);
    let col = (group % tiles * TEAMS + lane / TEAM) * 4u;
    let split = split_of(group / tiles);
    let member = lane % TEAM;

    let b_starts = locate_quad(params.b, split.layer.batch, 0u, columns(col, 1u));
    var sums: array<vec4f, ROWS>;
    let turns = ceil_div(split.end - split.start, TEAM * 4u);
    for (var turn = 0u; turn < turns; turn++) {
        let depth = split.start + (turn * TEAM + member) * 4u;
        if depth >= split.end { break; }
        let steps = min(depth + QUAD, vec4u(split.end - 1u));
        let valid = depth + QUAD < vec4u(split.end);
        var cols: mat4x4f;
        /* unroll */ for (var j = 0u; j < 4u; j++) { cols[j] = select(vec4f(), b_quad(b_starts[j] + steps), valid); }
        /* unroll */ for (var i = 0u; i < ROWS; i++) {
            let at = locate_quad(params.a, split.layer.batch, min(i, params.extent.m - 1u), steps);
            let a = select(vec4f(), a_quad(at), valid);
            if DISTANCE == 1u { sums[i] += distances(a, transpose(cols)); } else { sums[i] += a * cols; }
        }
    }

    /* unroll */ for (var i = 0u; i < ROWS; i++) {
        let total = team_sum(sums[i], lane);
        if member == 0u { finish(split.layer, i, col, 1u, total); }
    }
}
