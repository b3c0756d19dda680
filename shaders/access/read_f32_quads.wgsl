// Reads four adjacent f32 in one load. Rows must start and end on a multiple of 4.

const OPERAND_given = true;

@group(0) @binding(OPERAND_binding) var<storage, read> OPERAND_data: array<vec4f>;

fn OPERAND_quad(index: u32, stride: u32) -> vec4f {
    return OPERAND_data[index / 4u];
}
