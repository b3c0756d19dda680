// import common/error_flag

const F32_INFINITY = 0x7f800000u;
const ROUNDS_TO_INFINITY = 0x477ff000u;
const SMALLEST_NORMAL = 0x38800000u;
const EXPONENT_REBIAS = 0x38000000u;

// pack2x16float may round either way, so this rounds to nearest even by hand.
// `source` is the value to blame if it does not fit.
fn narrow_from(value: f32, source: f32, place: u32) -> u32 {
    let bits = bitcast<u32>(value);
    let sign_bit = (bits >> 16u) & 0x8000u;
    let size = bits & 0x7fffffffu;
    if size > F32_INFINITY { return 0x7e00u; }
    if size >= ROUNDS_TO_INFINITY {
        if size < F32_INFINITY { report_invalid(source, place); }
        return sign_bit | 0x7c00u;
    }
    if size < SMALLEST_NORMAL { return sign_bit | u32(round(abs(value) * 16777216.0)); }
    return sign_bit | ((size - EXPONENT_REBIAS + 0xfffu + ((size >> 13u) & 1u)) >> 13u);
}
