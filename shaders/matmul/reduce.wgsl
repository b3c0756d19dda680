// Adds up the partial products of a split k, which lie as [split][batch][m][n padded to quads].
// import matmul/epilogue
// import common/team

struct Params { extent: Extent, epilogue: Epilogue, splits: u32, quads_in_split: u32 }

const TEAM = 16u;

const LANES = 128u;
const TEAMS = LANES / TEAM;
const MEMBER_STRIDE = TEAMS;

@group(0) @binding(partials_binding) var<storage, read> partials: array<vec4f>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let quad = unfold(id, grid) * TEAMS + lane % TEAMS;
    let at = quad_of(quad, false);
    let member = lane / TEAMS;
    let live = at.batch < params.extent.batches;

    var sums = vec4f();
    let turns = select(0u, ceil_div(params.splits - min(member, params.splits), TEAM), live);
    for (var turn = 0u; turn < turns; turn++) { sums += partials[quad + (turn * TEAM + member) * params.quads_in_split]; }
    let total = team_sum(sums, lane);
    if live && member == 0u { finish(Layer(batch_index(at.batch), 0u), at.row, at.col, 1u, total); }
}
