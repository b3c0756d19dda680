// import common/exponentials

fn result(x: f32, col: u32, summary: vec4f) -> f32 {
    if summary.z > 0.0 { return bitcast<f32>(bitcast<u32>(x) | 0x7fc00000u); }
    return relative(x, summary.x) / select(summary.y, 1.0, bitcast<u32>(summary.y) == 0u);
}
