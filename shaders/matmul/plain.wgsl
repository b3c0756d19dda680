// One quad of sums for each invocation, and one step of k at a time. It is slow, but compiles in half the time.
// import matmul/tile

const_assert THREAD_M == 1u && THREAD_N == 4u && TILE_K == 1u;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let group = unfold(id, grid);
    if group >= params.groups { return; }
    let corner = corner_of(group);
    let row = corner.row + lane / LANES_X;
    let start = locate(params.a, corner.split.layer.batch, min(row, params.extent.m - 1u), corner.split.start);
    let cols = b_starts(corner, lane % LANES_X);
    var sum = vec4f();
    for (var k = 0u; k < corner.split.end - corner.split.start; k++) {
        sum = add_term(a_element(start + k * params.a.col), b_quad(cols + k * params.b.row), sum);
    }
    finish(corner.split.layer, row, corner.col + lane % LANES_X * QUAD_STEP, SPACING, sum);
}
