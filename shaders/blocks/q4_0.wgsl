// The twin of crates/core/src/dtype/q4_0.rs.
// import blocks/heads

const OPERAND_SUB_BLOCK_GAP = 1u;
const OPERAND_SCALES_SUB_BLOCKS = false;
const OPERAND_HAS_MINS = false;

fn OPERAND_codes(unit: u32, half: u32, word: OPERAND_Words) -> OPERAND_Words {
    return OPERAND_centred(OPERAND_bits(unit, word, 4u * half, 15u), 8u);
}

fn OPERAND_scale(unit: u32, half: u32) -> vec2f {
    return vec2f(OPERAND_half(unit), 0.0);
}
