// A partial is the largest biased exponent, and the sum of the squares of the values when that is taken for 0.
// import reduce/lines

fn power(biased: u32) -> f32 {
    return bitcast<f32>(biased << 23u);
}

fn partial_of(x: f32, index: u32) -> vec2u {
    let exponent = clamp((bitcast<u32>(x) >> 23u) & 0xffu, 1u, 253u);
    let scaled = x * power(254u - exponent);
    return vec2u(exponent, bitcast<u32>(scaled * scaled));
}

fn merge(one: vec2u, other: vec2u) -> vec2u {
    let exponent = max(one.x, other.x);
    let drops = min(2u * (exponent - vec2u(one.x, other.x)), vec2u(127u));
    let sum = dot(bitcast<vec2f>(vec2u(one.y, other.y)), bitcast<vec2f>((127u - drops) << vec2u(23u)));
    return vec2u(exponent, bitcast<u32>(sum));
}
