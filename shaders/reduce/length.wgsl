// import reduce/squares

fn result(partial: vec2u) -> f32 {
    return select(sqrt(bitcast<f32>(partial.y)) * power(partial.x), 1.0, partial.y == 0u);
}
