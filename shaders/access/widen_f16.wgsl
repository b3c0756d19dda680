// Converts two packed f16 exactly. unpack2x16float may flush subnormals, which most scales of q6_k are. So each
// subnormal is made normal by a leading 1, whose value is then subtracted.
fn OPERAND_widen(pair: u32) -> vec2f {
    let leads = (~((pair & 0x7c007c00u) + 0x7c007c00u) >> 5u) & 0x04000400u;
    let sizes = unpack2x16float((pair & 0x7fff7fffu) | leads) - unpack2x16float(leads);
    return bitcast<vec2f>(bitcast<vec2u>(sizes) | (vec2u(pair << 16u, pair) & vec2u(0x80000000u)));
}
