// Reads four adjacent f32 in one load. It is the aligned quad that holds `at.x`.

const OPERAND_given = true;

@group(0) @binding(OPERAND_binding) var<storage, read> OPERAND_data: array<vec4f>;

fn OPERAND_quad(at: vec4u) -> vec4f {
    return OPERAND_data[at.x / 4u];
}
