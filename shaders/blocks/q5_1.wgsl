// The twin of crates/core/src/dtype/q4_1.rs.
// import blocks/heads

const OPERAND_SUB_BLOCK_GAP = 1u;
const OPERAND_SCALES_SUB_BLOCKS = false;
const OPERAND_HAS_MINS = true;

fn OPERAND_codes(unit: u32, half: u32, word: OPERAND_Words) -> OPERAND_Words {
    let four = (OPERAND_Words(OPERAND_heads[2u * unit + 1u]) >> (16u * half + 4u * word)) & OPERAND_Words(15u);
    // The product moves each of four bits to the fifth place of a byte.
    return OPERAND_bits(unit, word, 4u * half, 15u) | ((four * 0x02040810u) & OPERAND_Words(0x10101010u));
}

fn OPERAND_scale(unit: u32, half: u32) -> vec2f {
    return OPERAND_widen(OPERAND_heads[2u * unit]) * vec2f(1.0, -1.0);
}
