// Reads signed bytes at any offset and stride.
// import access/read_strided

const OPERAND_given = true;

@group(0) @binding(OPERAND_binding) var<storage, read> OPERAND_data: array<u32>;

fn OPERAND_element(index: u32) -> f32 {
    return f32(bitcast<i32>(OPERAND_data[index / 4u] << (24u - index % 4u * 8u)) >> 24u);
}
