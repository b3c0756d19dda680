// Rounds 32 values to a block of q8_0, q5_0 or q4_0, as crates/core/src/dtype/codes.rs does.
// import access/narrow_f16

const BITS = 8u;

@group(0) @binding(OPERAND_binding) var<storage, read_write> OPERAND_data: array<u32>;
@group(0) @binding(OPERAND_binding + 1) var<storage, read_write> OPERAND_heads: array<atomic<u32>>;

fn OPERAND_store_half(at: u32, bits: u32) {
    atomicAnd(&OPERAND_heads[at / 2u], ~(0xffffu << (at % 2u * 16u)));
    atomicOr(&OPERAND_heads[at / 2u], bits << (at % 2u * 16u));
}

fn OPERAND_store_block(block: u32, values: ptr<function, array<f32, 32>>) {
    const ZERO = f32(1u << (BITS - 1u));
    const WORDS = select(4u, 8u, BITS == 8u);
    var peak = 0.0;
    for (var i = 0u; i < 32u; i++) {
        if (bitcast<u32>((*values)[i]) << 1u) > (bitcast<u32>(peak) << 1u) { peak = (*values)[i]; }
    }
    if (bitcast<u32>(peak) << 1u) >= 0xff000000u { report_invalid(peak, 32u * block); }
    let scale = select(peak / -ZERO, abs(peak) / 127.0, BITS == 8u);
    let inverse = select(1.0 / scale, 0.0, abs(scale) < 1e-30);
    var words: array<u32, WORDS>;
    var fifth_bits = 0u;
    for (var i = 0u; i < 32u; i++) {
        let scaled = (*values)[i] * inverse;
        let code = u32(min(scaled + (ZERO + 0.5), 2.0 * ZERO - 1.0));
        let byte = bitcast<u32>(i32(scaled + 0.5 * sign(scaled))) & 255u;
        words[i / 4u % WORDS] |= select((code & 15u) << (i / 16u * 4u), byte, BITS == 8u) << (i % 4u * 8u);
        fifth_bits |= (code >> 4u) << i;
    }
    for (var i = 0u; i < WORDS; i++) { OPERAND_data[block * WORDS + i] = words[i]; }
    OPERAND_store_half(block * select(1u, 3u, BITS == 5u), narrow_from(scale, peak, 32u * block));
    if BITS == 5u {
        OPERAND_store_half(block * 3u + 1u, fifth_bits & 0xffffu);
        OPERAND_store_half(block * 3u + 2u, fifth_bits >> 16u);
    }
}
