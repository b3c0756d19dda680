// c = a, a + b or a · b, through any strides: so also broadcasts, transposes and conversions.

// 0 copies, 1 adds and 2 multiplies.
const OPERATION = 1u;
// 1 takes alpha in place of b.
const SCALAR = 0u;

const LANES = 128u;

@compute @workgroup_size(LANES)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
    let at = quad_of(unfold(grid) * LANES + lane, SPREAD);
    if at.batch >= params.batches { return; }
    let batch = batch_index(at.batch);
    var value = a_quad(locate(params.a, batch, at.row, at.col), at.spacing * params.a.col);
    var other = vec4f(params.alpha);
    if SCALAR == 0u { other = b_quad(locate(params.b, batch, at.row, at.col), at.spacing * params.b.col); }
    if OPERATION == 1u { value += other; }
    if OPERATION == 2u { value *= other; }
    c_store(locate(params.c, batch, at.row, at.col), at.spacing * params.c.col, columns_inside(at.col, at.spacing), value);
}
