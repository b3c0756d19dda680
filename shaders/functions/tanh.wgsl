// import functions/exponentials

// The built-in gives NaN for large inputs on some drivers, and few digits on others.
fn apply_tanh(x: vec4f) -> vec4f {
    let square = x * x;
    let series = x + x * square * (-1.0 / 3.0 + square * (2.0 / 15.0 + square * (-17.0 / 315.0 + square * (62.0 / 2835.0))));
    let small = decay(2.0 * abs(x));
    let size = (1.0 - small) / (1.0 + small);
    return select(select(size, -size, x < vec4f()), series, abs(x) < vec4f(0.25));
}
