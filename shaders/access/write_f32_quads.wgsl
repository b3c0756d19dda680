// Writes four adjacent f32 in one store. Rows must start and end on a multiple of 4.

const SPREAD = false;

@group(0) @binding(OPERAND_binding) var<storage, read_write> OPERAND_data: array<vec4f>;

fn OPERAND_quad(at: vec4u) -> vec4f {
    return OPERAND_data[at.x / 4u];
}

fn OPERAND_store(index: u32, stride: u32, count: u32, quad: vec4f) {
    OPERAND_data[index / 4u] = quad;
}
