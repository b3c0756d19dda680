// import reduce/squares

fn result(partial: vec2u) -> f32 {
    // The driver cannot know that this bit is 0, and so cannot square the power first, which might overflow.
    let once = bitcast<u32>(quotient(partial.y) * power(partial.x)) | (params.team >> 31u);
    return bitcast<f32>(once) * power(partial.x);
}
