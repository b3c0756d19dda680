// Reads signs at any offset and stride. A byte's first value is its top bit.
// import access/read_strided

const OPERAND_given = true;

@group(0) @binding(OPERAND_binding) var<storage, read> OPERAND_data: array<u32>;

fn OPERAND_element(index: u32) -> f32 {
    return select(-1.0, 1.0, ((OPERAND_data[index / 32u] >> ((index % 32u) ^ 7u)) & 1u) == 1u);
}
