// The second plane of a block format.
// import access/widen_f16

@group(0) @binding(OPERAND_binding + 1) var<storage, read> OPERAND_heads: array<u32>;

fn OPERAND_half(index: u32) -> f32 {
    return OPERAND_widen(OPERAND_heads[index / 2u] >> (index % 2u * 16u)).x;
}
