// Stores the signs of 8 values as a byte. The rest of its word may belong to other invocations, hence the atomics.

@group(0) @binding(OPERAND_binding) var<storage, read_write> OPERAND_data: array<atomic<u32>>;

fn OPERAND_store_block(block: u32, values: ptr<function, array<f32, 8>>) {
    var byte = 0u;
    // By its bits, a subnormal is over 0 and a NaN is not, whatever the driver makes of those.
    for (var i = 0u; i < 8u; i++) { byte = (byte << 1u) | u32(bitcast<u32>((*values)[i]) - 1u < 0x7f800000u); }
    atomicAnd(&OPERAND_data[block / 4u], ~(255u << (block % 4u * 8u)));
    atomicOr(&OPERAND_data[block / 4u], byte << (block % 4u * 8u));
}
