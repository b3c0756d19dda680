// import access/block_words
// import access/read_strided

fn OPERAND_element(index: u32) -> f32 {
    return OPERAND_decode(index)[index % 4u];
}
