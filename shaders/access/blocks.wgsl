// What the readers of block formats share. A value is scale · code − min. Codes come in runs of 16, and a unit is
// the two runs, RUN_GAP apart, that one load brings. The plan links the format's file of blocks/, which defines:
//
//   codes(unit, half, word: Words) -> Words     four signed bytes in each word of a run, or in one of them
//   scale(unit, half) -> vec2f                  with the min

const OPERAND_given = true;

@group(0) @binding(OPERAND_binding) var<storage, read> OPERAND_data: array<vec4u>;

// A run's unit and half.
fn OPERAND_unit_of(run: u32) -> vec2u {
    return vec2u(run / (2u * OPERAND_RUN_GAP) * OPERAND_RUN_GAP + run % OPERAND_RUN_GAP, run / OPERAND_RUN_GAP % 2u);
}

// The bits under `mask` in each byte, after a shift.
fn OPERAND_bits(chunk: u32, word: OPERAND_Words, shift: u32, mask: u32) -> OPERAND_Words {
    return (OPERAND_words(chunk, word) >> OPERAND_Words(shift)) & OPERAND_Words(mask * 0x01010101u);
}

// Takes `zero` from each byte, with no borrow from the next.
fn OPERAND_centred(codes: OPERAND_Words, zero: u32) -> OPERAND_Words {
    return (codes + (128u - zero) * 0x01010101u) ^ OPERAND_Words(0x80808080u);
}
