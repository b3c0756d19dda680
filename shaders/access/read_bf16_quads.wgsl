// Reads four adjacent bf16 in one load. It is the aligned quad that holds `at.x`.

const OPERAND_given = true;

@group(0) @binding(OPERAND_binding) var<storage, read> OPERAND_data: array<vec2u>;

fn OPERAND_quad(at: vec4u) -> vec4f {
    let pairs = OPERAND_data[at.x / 4u];
    return bitcast<vec4f>((pairs.xxyy << vec4u(16u, 0u, 16u, 0u)) & vec4u(0xffff0000u));
}
