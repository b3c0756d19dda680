// A partial is a key in the order of the floats, with NaN above them all, and an index.
// import reduce/lines

const ZERO_KEY = 0x80000000u;
// The least value is the largest of the values negated.
const NEGATES = 0u;

fn partial_of(x: f32, index: u32) -> vec2u {
    let bits = bitcast<u32>(x) ^ (NEGATES << 31u);
    let size = bits & 0x7fffffffu;
    return vec2u(select(select(ZERO_KEY - size, ZERO_KEY + size, bits == size), 0xffc00000u, size > 0x7f800000u), index);
}

fn merge(one: vec2u, other: vec2u) -> vec2u {
    return select(other, one, one.x > other.x || (one.x == other.x && one.y < other.y));
}
