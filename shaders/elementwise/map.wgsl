// c = combine(a, b), through any strides: so also broadcasts, transposes and conversions.
// import common/matrix

// `scalar` stands in for a b that is not given.
struct Params { extent: Extent, a: Strides, b: Strides, c: Strides, scalar: f32 }

const LANES = 128u;

@compute @workgroup_size(LANES)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
    let at = quad_of(unfold(grid) * LANES + lane, SPREAD);
    if at.batch >= params.extent.batches { return; }
    let batch = batch_index(at.batch);
    let cols = columns(at.col, at.spacing);
    let a = a_quad(locate_quad(params.a, batch, at.row, cols));
    var b = vec4f(params.scalar);
    if b_given { b = b_quad(locate_quad(params.b, batch, at.row, cols)); }
    let to = locate(params.c, batch, at.row, at.col);
    c_store(to, at.spacing * params.c.col, columns_inside(at.col, at.spacing), combine(a, b));
}
