// Turns finished sums into c = activate(alpha · sums + beta · bias). The plan links one file of activation/.
// import common/matrix

struct Epilogue { bias: Strides, c: Strides, alpha: f32, beta: f32 }

// 1 when c holds the sum over the earlier part of k.
const ACCUMULATE = 0u;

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
    c_store(at, stride, columns_inside(col, spacing), activate(value));
}
