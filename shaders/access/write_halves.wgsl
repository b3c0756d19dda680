// Writes what `narrow` gives. The other half of a word may belong to another invocation, hence the atomics.

const SPREAD = true;

@group(0) @binding(OPERAND_binding) var<storage, read_write> OPERAND_data: array<atomic<u32>>;

fn OPERAND_store(index: u32, stride: u32, count: u32, quad: vec4f) {
    for (var i = 0u; i < min(count, 4u); i++) {
        let at = index + i * stride;
        let shift = at % 2u * 16u;
        atomicAnd(&OPERAND_data[at / 2u], ~(0xffffu << shift));
        atomicOr(&OPERAND_data[at / 2u], narrow(quad[i], at) << shift);
    }
}
