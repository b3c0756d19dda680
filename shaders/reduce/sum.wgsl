// import reduce/lines

fn partial_of(x: f32, index: u32) -> vec2u {
    return vec2u(bitcast<u32>(x), 0u);
}

fn merge(one: vec2u, other: vec2u) -> vec2u {
    return partial_of(bitcast<f32>(one.x) + bitcast<f32>(other.x), 0u);
}

// A GPU's division can be a bit out even where the quotient is exact, so it is corrected once.
fn result(partial: vec2u) -> f32 {
    let sum = bitcast<f32>(partial.x);
    let rough = sum / params.divisor;
    return select(rough + fma(-rough, params.divisor, sum) / params.divisor, rough, (partial.x << 1u) >= 0xff000000u);
}
