// The built-ins promise 11 bits, and nothing outside ±π.
// import functions/bits

// These are the bits of 1 / 2π, after a word of zeros.
var<private> turns_in_radian = array(0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u);

fn word_from(bit: u32) -> u32 {
    return (turns_in_radian[bit / 32u] << (bit % 32u)) | ((turns_in_radian[bit / 32u + 1u] >> 1u) >> (31u - bit % 32u));
}

// Takes the bits of an angle of ½ or more, and gives it in 2³²ths of a turn. Whole turns overflow, and so are dropped.
fn turn_of(size: u32) -> u32 {
    let mantissa = (size & 0x7fffffu) | 0x800000u;
    let bit = clamp(size >> 23u, 126u, 254u) - 118u;
    return mantissa * word_from(bit) + u32(f32(mantissa) * f32(word_from(bit + 32u)) * 0x1p-32f);
}

// Gives sin(|x| + quarters · π / 2), with its sign flipped by `flip`.
fn sine(x: vec4f, quarters: u32, flip: vec4u) -> vec4f {
    let size = size_bits(x);
    let is_small = size < vec4u(0x3f400000u);
    let turn = select(vec4u(turn_of(size.x), turn_of(size.y), turn_of(size.z), turn_of(size.w)), vec4u(), is_small);
    let rest = select(vec4f(bitcast<vec4i>(turn << vec4u(2u))) * (1.57079633 * 0x1p-32f), abs(x), is_small);
    let quadrant = ((turn + 0x20000000u) >> vec4u(30u)) + quarters;
    let square = rest * rest;
    let odd = rest + rest * square * (-1.0 / 6.0 + square * (1.0 / 120.0 + square * (-1.0 / 5040.0 + square * (1.0 / 362880.0))));
    let even = 1.0 + square * (-0.5 + square * (1.0 / 24.0 + square * (-1.0 / 720.0 + square * (1.0 / 40320.0))));
    let value = bitcast<vec4u>(select(odd, even, quadrant % 2u == vec4u(1u))) ^ ((quadrant / 2u) << vec4u(31u)) ^ flip;
    return bitcast<vec4f>(select(value, NAN_BITS, size >= INFINITE_BITS));
}

fn apply_sin(x: vec4f) -> vec4f {
    return sine(x, 0u, bitcast<vec4u>(x) & SIGN_BIT);
}

fn apply_cos(x: vec4f) -> vec4f {
    return sine(x, 1u, vec4u());
}
