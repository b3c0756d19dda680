// A partial holds the sum, and the sum of the values scaled down, which stands in if the first overflows on the way.
// import reduce/lines

const SHRINK_BITS = 32u << 23u;

// Scaling by the bits keeps a driver from folding the two sums into one. Values too small for it add nothing here.
fn partial_of(x: f32, index: u32) -> vec2u {
    let bits = bitcast<u32>(x);
    let size = bits & 0x7fffffffu;
    return vec2u(bits, select(select(0u, bits - SHRINK_BITS, size > 2u * SHRINK_BITS), bits, size >= 0x7f800000u));
}

fn merge(one: vec2u, other: vec2u) -> vec2u {
    return bitcast<vec2u>(bitcast<vec2f>(one) + bitcast<vec2f>(other));
}

fn result(partial: vec2u) -> f32 {
    return select(quotient(partial.x), quotient(partial.y) * 0x1p32f, (partial.x << 1u) >= 0xff000000u);
}
