// The twin of crates/core/src/dtype/q5_0.rs.
// import blocks/heads

const OPERAND_SUB_BLOCK_GAP = 1u;
const OPERAND_SCALES_SUB_BLOCKS = false;
const OPERAND_HAS_MINS = false;

fn OPERAND_codes(unit: u32, half: u32, word: OPERAND_Words) -> OPERAND_Words {
    let at = 3u * unit + 1u + half;
    let four = (OPERAND_Words(OPERAND_heads[at / 2u]) >> (at % 2u * 16u + 4u * word)) & OPERAND_Words(15u);
    // The product moves each of four bits to the fifth place of a byte.
    return OPERAND_centred(OPERAND_bits(unit, word, 4u * half, 15u) | ((four * 0x02040810u) & OPERAND_Words(0x10101010u)), 16u);
}

fn OPERAND_scale(unit: u32, half: u32) -> vec2f {
    return vec2f(OPERAND_half(3u * unit), 0.0);
}
