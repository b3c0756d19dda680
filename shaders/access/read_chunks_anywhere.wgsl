// Reads 16 bytes from any place. Past the `left` that its row still has, it gives zeros.

@group(0) @binding(OPERAND_binding) var<storage, read> OPERAND_data: array<u32>;

fn OPERAND_chunk(start: u32, left: u32) -> vec4u {
    let last = (start + min(left, 16u) - 1u) / 4u;
    let at = min(start / 4u + vec4u(0u, 1u, 2u, 3u), vec4u(last));
    let own = vec4u(OPERAND_data[at.x], OPERAND_data[at.y], OPERAND_data[at.z], OPERAND_data[at.w]);
    let shift = vec4u(start % 4u * 8u);
    // A shift of 32 would be taken for one of 0, so it is made in two steps.
    let words = (own >> shift) | ((vec4u(own.yzw, OPERAND_data[last]) << vec4u(1u)) << (31u - shift));
    let kept = clamp(vec4u(left), vec4u(0u, 4u, 8u, 12u), vec4u(4u, 8u, 12u, 16u)) - vec4u(0u, 4u, 8u, 12u);
    return words & ~((vec4u(0xffffffffu) << (4u * kept)) << (4u * kept));
}
