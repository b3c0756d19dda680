fn OPERAND_quad(at: vec4u) -> vec4f {
    return vec4f(OPERAND_element(at.x), OPERAND_element(at.y), OPERAND_element(at.z), OPERAND_element(at.w));
}
