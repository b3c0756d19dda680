// Writes the first `count` elements of a quad, at any offset and stride.

const SPREAD = true;

@group(0) @binding(OPERAND_binding) var<storage, read_write> OPERAND_data: array<f32>;

fn OPERAND_quad(at: vec4u) -> vec4f {
    return vec4f(OPERAND_data[at.x], OPERAND_data[at.y], OPERAND_data[at.z], OPERAND_data[at.w]);
}

fn OPERAND_store(index: u32, stride: u32, count: u32, quad: vec4f) {
    OPERAND_data[index] = quad.x;
    if count > 1u { OPERAND_data[index + stride] = quad.y; }
    if count > 2u { OPERAND_data[index + 2u * stride] = quad.z; }
    if count > 3u { OPERAND_data[index + 3u * stride] = quad.w; }
}
