// import reduce/largest

fn result(partial: vec2u) -> f32 {
    return bitcast<f32>(select(partial.x - ZERO_KEY, 0u - partial.x, partial.x < ZERO_KEY));
}
