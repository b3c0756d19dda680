// Adds up the partial products of a split k, which lie in a as [k][batch][m][n padded to quads].

const TEAM = 16u;

const LANES = 128u;
const TEAMS = LANES / TEAM;
const MEMBER_STRIDE = TEAMS;

@compute @workgroup_size(LANES)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
    let quad = unfold(grid) * TEAMS + lane % TEAMS;
    let at = quad_of(quad, false);
    let member = lane / TEAMS;
    let live = at.batch < params.batches;

    var sums = vec4f();
    let turns = select(0u, ceil_div(params.k - min(member, params.k), TEAM), live);
    for (var turn = 0u; turn < turns; turn++) {
        sums += a_quad(quad * 4u + (turn * TEAM + member) * params.a.col, 1u);
    }
    let total = team_sum(sums, lane);
    if live && member == 0u { finish(part_of(at.batch), at.row, at.col, total); }
}
