// Reads bf16 at any offset and stride.
// import access/read_strided

const OPERAND_given = true;

@group(0) @binding(OPERAND_binding) var<storage, read> OPERAND_data: array<u32>;

fn OPERAND_element(index: u32) -> f32 {
    return bitcast<f32>((OPERAND_data[index / 2u] >> (index % 2u * 16u)) << 16u);
}
