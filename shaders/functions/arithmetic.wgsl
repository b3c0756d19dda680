fn apply_sub(a: vec4f, b: vec4f) -> vec4f {
    return a - b;
}

fn apply_mul(a: vec4f, b: vec4f) -> vec4f {
    return a * b;
}

// GPUs multiply by the reciprocal, which they flush to zero for a divisor over 2^126.
fn apply_div(a: vec4f, b: vec4f) -> vec4f {
    let scale = select(vec4f(1.0), vec4f(0.25), abs(b) > vec4f(0x1p+126f));
    return (a * scale) / (b * scale);
}
