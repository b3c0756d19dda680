// Reads packed f16 at any offset and stride, with no need of the shader-f16 feature.
// import access/read_strided
// import access/widen_f16

const OPERAND_given = true;

@group(0) @binding(OPERAND_binding) var<storage, read> OPERAND_data: array<u32>;

fn OPERAND_element(index: u32) -> f32 {
    let pair = OPERAND_widen(OPERAND_data[index / 2u]);
    return select(pair.x, pair.y, index % 2u == 1u);
}
