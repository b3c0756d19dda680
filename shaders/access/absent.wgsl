// Stands in for an optional input that was not given, and has no binding.

const OPERAND_given = false;

fn OPERAND_element(index: u32) -> f32 {
    return 0.0;
}

fn OPERAND_quad(at: vec4u) -> vec4f {
    return vec4f();
}
