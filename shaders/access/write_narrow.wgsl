// Writes what `narrow` gives, which has NARROW_BITS bits. The rest of a word may belong to other invocations, hence the
// atomics.

const SPREAD = true;

@group(0) @binding(OPERAND_binding) var<storage, read_write> OPERAND_data: array<atomic<u32>>;

fn OPERAND_store(index: u32, stride: u32, count: u32, quad: vec4f) {
    const IN_WORD = 32u / NARROW_BITS;
    for (var i = 0u; i < min(count, 4u); i++) {
        let at = index + i * stride;
        let shift = at % IN_WORD * NARROW_BITS;
        atomicAnd(&OPERAND_data[at / IN_WORD], ~(((1u << NARROW_BITS) - 1u) << shift));
        atomicOr(&OPERAND_data[at / IN_WORD], narrow(quad[i], at) << shift);
    }
}
