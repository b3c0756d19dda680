// The twin of crates/core/src/dtype/q6_k.rs.
// import blocks/heads

const OPERAND_SUB_BLOCK_GAP = 4u;
const OPERAND_SCALES_SUB_BLOCKS = true;
const OPERAND_HAS_MINS = false;

fn OPERAND_codes(unit: u32, half: u32, word: OPERAND_Words) -> OPERAND_Words {
    let block = unit / 8u * 13u;
    let high = OPERAND_bits(block + 8u + (unit & 4u) / 2u + unit % 2u, word, (unit & 2u) + 4u * half, 3u);
    return OPERAND_centred(OPERAND_bits(block + unit % 8u, word, 4u * half, 15u) + 16u * high, 32u);
}

fn OPERAND_scale(unit: u32, half: u32) -> vec2f {
    let bytes = OPERAND_data[unit / 8u * 13u + 12u][(unit & 4u) / 2u + half];
    return vec2f(OPERAND_half(unit / 8u) * f32(bitcast<i32>(bytes << (24u - unit % 4u * 8u)) >> 24u), 0.0);
}
