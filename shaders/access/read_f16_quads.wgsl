// Reads four adjacent f16 in one load. Rows must start and end on a multiple of 4.

const OPERAND_given = true;

@group(0) @binding(OPERAND_binding) var<storage, read> OPERAND_data: array<vec2u>;

fn OPERAND_quad(index: u32, stride: u32) -> vec4f {
    let pairs = OPERAND_data[index / 4u];
    return vec4f(unpack2x16float(pairs.x), unpack2x16float(pairs.y));
}
