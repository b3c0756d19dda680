// import common/squares

fn result(x: f32, col: u32, summary: vec4f) -> f32 {
    return x * shrink(summary.x) / select(sqrt(summary.y), 1.0, bitcast<u32>(summary.y) == 0u);
}
