// What the readers of block formats share. A value is scale · code − min. Codes come in sub-blocks of 16, and a unit
// is the two sub-blocks that one load brings. The plan links the format's file of blocks/, which defines:
//
//   SUB_BLOCK_GAP                               how many sub-blocks apart the two halves of a unit are
//   SCALES_SUB_BLOCKS                           whether each sub-block has its own scale, or two neighbours share one
//   HAS_MINS                                    whether a min can be other than 0
//   codes(unit, half, word: Words) -> Words     four signed bytes in each word of a sub-block, or in one of its words
//   scale(unit, half) -> vec2f                  the scale and the min

const OPERAND_given = true;

@group(0) @binding(OPERAND_binding) var<storage, read> OPERAND_data: array<vec4u>;

// Gives a sub-block's unit and half.
fn OPERAND_unit_of(sub_block: u32) -> vec2u {
    return vec2u(sub_block / (2u * OPERAND_SUB_BLOCK_GAP) * OPERAND_SUB_BLOCK_GAP + sub_block % OPERAND_SUB_BLOCK_GAP, sub_block / OPERAND_SUB_BLOCK_GAP % 2u);
}

// Gives the bits under `mask` in each byte, after a shift.
fn OPERAND_bits(chunk: u32, word: OPERAND_Words, shift: u32, mask: u32) -> OPERAND_Words {
    return (OPERAND_words(chunk, word) >> OPERAND_Words(shift)) & OPERAND_Words(mask * 0x01010101u);
}

// Takes `zero` from each byte, with no borrow from the next.
fn OPERAND_centred(codes: OPERAND_Words, zero: u32) -> OPERAND_Words {
    return (codes + (128u - zero) * 0x01010101u) ^ OPERAND_Words(0x80808080u);
}
