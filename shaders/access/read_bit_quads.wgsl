// Reads four adjacent signs in one load. It is the aligned quad that holds `at.x`.

const OPERAND_given = true;

@group(0) @binding(OPERAND_binding) var<storage, read> OPERAND_data: array<u32>;

fn OPERAND_quad(at: vec4u) -> vec4f {
    let nibble = OPERAND_data[at.x / 32u] >> ((at.x & 28u) ^ 4u);
    return select(vec4f(1.0), vec4f(-1.0), (vec4u(nibble) & vec4u(8u, 4u, 2u, 1u)) == vec4u());
}
