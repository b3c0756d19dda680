// What the kernels that go through the positions share.
// import attention/lines

const MINUS_INFINITY_BITS = 0xff800000u;

// Unsigned keys in the order of the floats, from 0 for the lowest, so that an atomic can find a peak.
fn key_of(value: f32) -> u32 {
    let bits = bitcast<u32>(value);
    return (bits ^ (bitcast<u32>(bitcast<i32>(bits) >> 31u) | 0x80000000u)) - 0x800000u;
}

fn value_of(key: u32) -> f32 {
    let bits = key + 0x800000u;
    return bitcast<f32>(bits ^ (bitcast<u32>(bitcast<i32>(~bits) >> 31u) | 0x80000000u));
}

// Gives how many of this dispatch's positions a row sees.
fn horizon(row: u32) -> u32 {
    return max(params.first_horizon + row / params.lines.z, params.first_position) - params.first_position;
}

// Drivers may assume that floats are finite, so a mask is told by its bits.
fn is_masked(scores: vec4f) -> vec4<bool> {
    return bitcast<vec4u>(scores) == vec4u(MINUS_INFINITY_BITS);
}
