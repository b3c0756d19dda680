// Turns finished sums into c = activation(alpha · sums + beta · bias).

// 0 leaves out everything but alpha, which keeps the common kernel quick to compile.
const FUSED = 1u;
// In the order of `Activation` in src/problem/mod.rs.
const ACTIVATION = 0u;

// exp(−x) for x ≥ 0. A NaN is passed on by its bits, since exp, min, max and clamp may each swallow one.
fn decay(x: vec4f) -> vec4f {
    let is_nan = (bitcast<vec4u>(x) & vec4u(0x7fffffffu)) > vec4u(0x7f800000u);
    return select(select(exp(-x), vec4f(), x > vec4f(87.0)), x, is_nan);
}

fn sigmoid(x: vec4f) -> vec4f {
    let small = decay(abs(x));
    return select(vec4f(1.0), small, x < vec4f()) / (1.0 + small);
}

// The built-in gives NaN for large inputs on some drivers, and few digits on others.
fn stable_tanh(x: vec4f) -> vec4f {
    let square = x * x;
    let series = x + x * square * (-1.0 / 3.0 + square * (2.0 / 15.0 + square * (-17.0 / 315.0 + square * (62.0 / 2835.0))));
    let small = decay(2.0 * abs(x));
    let size = (1.0 - small) / (1.0 + small);
    return select(select(size, -size, x < vec4f()), series, abs(x) < vec4f(0.25));
}

// Abramowitz and Stegun's formula 7.1.26 for erfc, whose error is under 1.5e-7.
fn normal_cdf(x: vec4f) -> vec4f {
    let z = abs(x) * 0.70710678;
    let t = 1.0 / (1.0 + 0.3275911 * z);
    let series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    let tail = 0.5 * series * decay(z * z);
    return select(1.0 - tail, tail, x < vec4f());
}

// By the bits: NVIDIA turns even a comparison into max, which makes a NaN 0.
fn relu(x: vec4f) -> vec4f {
    return select(x, vec4f(), bitcast<vec4u>(x) - 0x80000000u <= vec4u(0x7f800000u));
}

fn gate(x: vec4f, opening: vec4f) -> vec4f {
    return select(x * opening, vec4f(), x < vec4f(-87.0));
}

fn activate(x: vec4f) -> vec4f {
    if ACTIVATION == 1u { return relu(x); }
    if ACTIVATION == 2u { return gate(x, normal_cdf(x)); }
    if ACTIVATION == 3u { return gate(x, sigmoid(x)); }
    if ACTIVATION == 4u { return sigmoid(x); }
    if ACTIVATION == 5u { return stable_tanh(x); }
    return x;
}

// Stores those of a quad's columns that lie inside c.
fn finish_spaced(part: Part, row: u32, col: u32, spacing: u32, sums: vec4f) {
    if row >= params.m || col >= params.n { return; }
    let at = locate(params.c, part.batch, row, col) + part.split * params.split_stride;
    var value = sums;
    if FUSED == 1u && params.accumulate != 0u { value += c_quad(at, spacing * params.c.col); }
    value *= params.alpha;
    if FUSED == 1u && params.beta != 0.0 {
        value += params.beta * bias_quad(locate(params.bias, part.batch, row, col), spacing * params.bias.col);
    }
    c_store(at, spacing * params.c.col, columns_inside(col, spacing), activate(value));
}

fn finish(part: Part, row: u32, col: u32, sums: vec4f) {
    finish_spaced(part, row, col, 1u, sums);
}
