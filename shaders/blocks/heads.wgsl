// The second plane of a block format.

@group(0) @binding(OPERAND_binding + 1) var<storage, read> OPERAND_heads: array<u32>;

fn OPERAND_half(index: u32) -> f32 {
    return unpack2x16float(OPERAND_heads[index / 2u] >> (index % 2u * 16u)).x;
}
