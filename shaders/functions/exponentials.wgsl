// exp(−x) for x ≥ 0. A NaN is passed on by its bits, since exp, min, max and clamp may each swallow one.
fn decay(x: vec4f) -> vec4f {
    let is_nan = (bitcast<vec4u>(x) & vec4u(0x7fffffffu)) > vec4u(0x7f800000u);
    return select(select(exp(-x), vec4f(), x > vec4f(87.0)), x, is_nan);
}

fn sigmoid(x: vec4f) -> vec4f {
    let small = decay(abs(x));
    return select(vec4f(1.0), small, x < vec4f()) / (1.0 + small);
}

// −∞ times a closed gate is 0, not NaN.
fn gate(x: vec4f, opening: vec4f) -> vec4f {
    return select(x * opening, vec4f(), x < vec4f(-87.0));
}
