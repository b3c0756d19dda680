// import blocks/six_bit_scales

const OPERAND_CHUNKS = 9u;

fn OPERAND_codes(unit: u32, half: u32, word: OPERAND_Words) -> OPERAND_Words {
    return OPERAND_bits(unit / 8u * 9u + 1u + unit % 8u, word, 4u * half, 15u);
}
