// The scales of q4_k and q5_k, as crates/core/src/dtype/q4_k.rs describes them. A block is CHUNKS of 16 bytes.
// import access/widen_f16

const OPERAND_SUB_BLOCK_GAP = 2u;
const OPERAND_SCALES_SUB_BLOCKS = false;
const OPERAND_HAS_MINS = true;

fn OPERAND_scale(unit: u32, half: u32) -> vec2f {
    let head = OPERAND_data[unit / 8u * OPERAND_CHUNKS];
    let bytes = head.yzw >> vec3u(((unit & 2u) + half) * 8u);
    let late = ((bytes.zz >> vec2u(0u, 4u)) & vec2u(15u)) | ((bytes.xy >> vec2u(2u)) & vec2u(48u));
    return OPERAND_widen(head.x) * vec2f(select(late, bytes.xy & vec2u(63u), unit % 8u < 4u));
}
