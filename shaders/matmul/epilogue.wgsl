// Turns finished sums into c = evaluate(alpha · sums + beta · bias, tail). The plan adds `evaluate`, which
// crates/ops/src/expression.rs writes for the activation and for any steps that are fused in after it.
// import common/matrix

struct Epilogue { bias: Strides, tail: Strides, c: Strides, constants: vec4f, alpha: f32, beta: f32 }

// This is 1 when c holds the sum over the earlier part of k.
const ACCUMULATE = 0u;
// This is 1 when steps are fused in.
const HAS_TAIL = 0u;

// One matrix of c: its place in the batch, and how far it lies from there, if it holds a partial sum.
struct Layer { batch: vec4u, shift: u32 }

// Stores those of a quad's columns, which are `spacing` apart, that lie inside c.
fn finish(layer: Layer, row: u32, col: u32, spacing: u32, sums: vec4f) {
    if row >= params.extent.m || col >= params.extent.n { return; }
    let at = locate(params.epilogue.c, layer.batch, row, col) + layer.shift;
    let stride = spacing * params.epilogue.c.col;
    let cols = columns(col, spacing);
    var value = sums;
    if ACCUMULATE == 1u { value += c_quad(locate_quad(params.epilogue.c, layer.batch, row, cols)); }
    value *= params.epilogue.alpha;
    if bias_given {
        let bias = bias_quad(locate_quad(params.epilogue.bias, layer.batch, row, cols));
        value = fma(vec4f(params.epilogue.beta), bias, value);
    }
    if HAS_TAIL == 1u { value = as_stored(value); }
    var tail = vec4f();
    if tail_given { tail = tail_quad(locate_quad(params.epilogue.tail, layer.batch, row, cols)); }
    c_store(at, stride, columns_inside(col, spacing), evaluate(array(value, tail), array(params.epilogue.constants)));
}
