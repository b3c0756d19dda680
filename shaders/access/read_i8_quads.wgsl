// Reads four adjacent signed bytes in one load. It is the aligned quad that holds `at.x`.

const OPERAND_given = true;

@group(0) @binding(OPERAND_binding) var<storage, read> OPERAND_data: array<u32>;

fn OPERAND_quad(at: vec4u) -> vec4f {
    return vec4f(bitcast<vec4i>(vec4u(OPERAND_data[at.x / 4u]) << vec4u(24u, 16u, 8u, 0u)) >> vec4u(24u));
}
