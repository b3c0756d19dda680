// Reads 16 bytes in one load. Rows must start and end on a multiple of that.

@group(0) @binding(OPERAND_binding) var<storage, read> OPERAND_data: array<vec4u>;

fn OPERAND_chunk(start: u32, left: u32) -> vec4u {
    return OPERAND_data[start / 16u];
}
