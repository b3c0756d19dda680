// import access/block_words

fn OPERAND_quad(at: vec4u) -> vec4f {
    return OPERAND_decode(at.x);
}
