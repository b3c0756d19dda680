// A driver may assume that there is no NaN or infinity, and may flush subnormals. So these work on the bits.

const SIGN_BIT = vec4u(0x80000000u);
const INFINITE_BITS = vec4u(0x7f800000u);
const NAN_BITS = vec4u(0x7fc00000u);
const ONE_BITS = vec4u(0x3f800000u);

fn size_bits(x: vec4f) -> vec4u {
    return bitcast<vec4u>(x) & ~SIGN_BIT;
}

fn is_nan(x: vec4f) -> vec4<bool> {
    return size_bits(x) > INFINITE_BITS;
}

fn is_zero(x: vec4f) -> vec4<bool> {
    return size_bits(x) == vec4u();
}

// These integers have the order of the floats, and −0 is 0.
fn rank_of(x: vec4f) -> vec4i {
    return select(vec4i(size_bits(x)), -vec4i(size_bits(x)), bitcast<vec4i>(x) < vec4i());
}

// Gives x, or else some bits where a condition holds.
fn overridden(x: vec4f, bits: vec4u, condition: vec4<bool>) -> vec4f {
    return bitcast<vec4f>(select(bitcast<vec4u>(x), bits, condition));
}
