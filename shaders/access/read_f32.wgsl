// Reads f32 at any offset and stride. OPERAND becomes the operand's name.
// import access/read_strided

const OPERAND_given = true;

@group(0) @binding(OPERAND_binding) var<storage, read> OPERAND_data: array<f32>;

fn OPERAND_element(index: u32) -> f32 {
    return OPERAND_data[index];
}
