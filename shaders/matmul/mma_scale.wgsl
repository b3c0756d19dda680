// f16 has a narrow range, so each row of a and each column of b is scaled by a power of two that
// brings its largest value near 2^14. The product is scaled back.

// Lines in a panel: what one subgroup reads.
const PANEL = 64u;
// One term of one panel has this many vec4u over 16 of k: four fragments of 16 × 16 halves.
const STEP_WORDS = 128u;

fn excess_exponent(magnitude_bits: u32) -> i32 {
    return max(i32(magnitude_bits >> 23u), 15) - 141;
}

fn power_of_two(exponent: vec4i) -> vec4f {
    return bitcast<vec4f>((clamp(exponent, vec4i(-126), vec4i(127)) + 127) << vec4u(23u));
}
