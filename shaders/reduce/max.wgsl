// import reduce/largest

fn result(partial: vec2u) -> f32 {
    let key = select(partial.x, 0u - partial.x, NEGATES == 1u);
    return bitcast<f32>(select(key - ZERO_KEY, 0u - key, key < ZERO_KEY));
}
