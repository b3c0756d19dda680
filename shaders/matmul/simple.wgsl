// One invocation for each quad of c, with no tiles to leave empty: for tiny and many tiny products.
// import matmul/product

const LANES = 128u;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let at = quad_of(unfold(id, grid) * LANES + lane, SPREAD);
    if at.batch >= params.extent.batches { return; }
    let split = split_of(at.batch);
    let a_start = locate(params.a, split.layer.batch, at.row, 0u);
    let b_starts = locate_quad(params.b, split.layer.batch, 0u, columns(at.col, at.spacing));
    var sums = vec4f();
    for (var depth = 0u; depth < params.k; depth++) {
        let factor = a_element(a_start + depth * params.a.col);
        sums = add_term(factor, b_quad(b_starts + depth * params.b.row), sums);
    }
    finish(split.layer, at.row, at.col, at.spacing, sums);
}
