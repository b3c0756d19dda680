// By the bits: NVIDIA turns even a comparison into max, which makes a NaN 0.
fn apply_relu(x: vec4f) -> vec4f {
    return select(x, vec4f(), bitcast<vec4u>(x) - 0x80000000u <= vec4u(0x7f800000u));
}
