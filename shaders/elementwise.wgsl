// y = evaluate(inputs, constants), through any strides, and so with broadcasts, transposes and conversions.
// The plan adds `evaluate`, which crates/ops/src/expression.rs writes.
// import common/matrix

struct Params {
    extent: Extent,
    x0: Strides,
    x1: Strides,
    x2: Strides,
    x3: Strides,
    x4: Strides,
    y: Strides,
    first_constants: vec4f,
    last_constants: vec4f,
}

const LANES = 128u;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let at = quad_of(unfold(id, grid) * LANES + lane, SPREAD);
    if at.batch >= params.extent.batches { return; }
    let batch = batch_index(at.batch);
    let cols = columns(at.col, at.spacing);
    let inputs = array(
        x0_quad(locate_quad(params.x0, batch, at.row, cols)),
        x1_quad(locate_quad(params.x1, batch, at.row, cols)),
        x2_quad(locate_quad(params.x2, batch, at.row, cols)),
        x3_quad(locate_quad(params.x3, batch, at.row, cols)),
        x4_quad(locate_quad(params.x4, batch, at.row, cols)),
    );
    let y = evaluate(inputs, array(params.first_constants, params.last_constants));
    y_store(locate(params.y, batch, at.row, at.col), at.spacing * params.y.col, columns_inside(at.col, at.spacing), y);
}
