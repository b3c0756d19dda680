// import access/blocks

alias OPERAND_Words = u32;

fn OPERAND_words(chunk: u32, word: u32) -> u32 {
    return OPERAND_data[chunk][word];
}

// Gives the aligned quad that holds an element.
fn OPERAND_decode(index: u32) -> vec4f {
    let at = OPERAND_unit_of(index / 16u);
    let codes = bitcast<vec4i>(vec4u(OPERAND_codes(at.x, at.y, index / 4u % 4u)) << vec4u(24u, 16u, 8u, 0u)) >> vec4u(24u);
    let scale = OPERAND_scale(at.x, at.y);
    return scale.x * vec4f(codes) - scale.y;
}
