// import common/exponentials

fn result(x: f32, col: u32, summary: vec4f) -> f32 {
    if summary.z > 0.0 { return bitcast<f32>(bitcast<u32>(x) | 0x7fc00000u); }
    if masked(x) { return x; }
    // The difference of two finite values may be past the range of f32.
    if 0.5 * x - 0.5 * summary.x <= 0.5 * LOWEST { return LOWEST; }
    return (x - summary.x) - max(log(summary.y), 0.0);
}
