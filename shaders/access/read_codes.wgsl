// Reads the codes of a block format, a whole sub-block in each load.
// import access/blocks

alias OPERAND_Words = vec4u;

fn OPERAND_words(chunk: u32, word: vec4u) -> vec4u {
    return OPERAND_data[chunk];
}
