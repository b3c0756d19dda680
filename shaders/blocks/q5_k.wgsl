// import blocks/six_bit_scales

const OPERAND_CHUNKS = 11u;

fn OPERAND_codes(unit: u32, half: u32, word: OPERAND_Words) -> OPERAND_Words {
    let block = unit / 8u * 11u;
    let high = OPERAND_bits(block + 1u + unit % 2u, word, (unit & 6u) + half, 1u);
    return OPERAND_bits(block + 3u + unit % 8u, word, 4u * half, 15u) + 16u * high;
}
