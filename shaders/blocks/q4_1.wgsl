// The twin of crates/core/src/dtype/q4_1.rs.
// import blocks/heads

const OPERAND_SUB_BLOCK_GAP = 1u;
const OPERAND_SCALES_SUB_BLOCKS = false;
const OPERAND_HAS_MINS = true;

fn OPERAND_codes(unit: u32, half: u32, word: OPERAND_Words) -> OPERAND_Words {
    return OPERAND_bits(unit, word, 4u * half, 15u);
}

fn OPERAND_scale(unit: u32, half: u32) -> vec2f {
    return OPERAND_widen(OPERAND_heads[unit]) * vec2f(1.0, -1.0);
}
