// Reads four adjacent f16 in one load. It is the aligned quad that holds `at.x`.
// import access/widen_f16

const OPERAND_given = true;

@group(0) @binding(OPERAND_binding) var<storage, read> OPERAND_data: array<vec2u>;

fn OPERAND_quad(at: vec4u) -> vec4f {
    let pairs = OPERAND_data[at.x / 4u];
    return vec4f(OPERAND_widen(pairs.x), OPERAND_widen(pairs.y));
}
