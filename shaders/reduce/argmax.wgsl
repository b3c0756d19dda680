// import reduce/largest

fn result(partial: vec2u) -> f32 {
    return f32(partial.y);
}
