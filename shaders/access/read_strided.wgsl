// Builds a quad from single elements. Past the end of a row it reads junk, which kernels mask.

fn OPERAND_quad(index: u32, stride: u32) -> vec4f {
    return vec4f(
        OPERAND_element(index),
        OPERAND_element(index + stride),
        OPERAND_element(index + 2u * stride),
        OPERAND_element(index + 3u * stride),
    );
}
