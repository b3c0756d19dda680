// import access/write_narrow
// import common/error_flag

const NARROW_BITS = 16u;

// Rounds to nearest even. A NaN stays a NaN.
fn narrow(value: f32, place: u32) -> u32 {
    let bits = bitcast<u32>(value);
    let size = bits & 0x7fffffffu;
    if size > 0x7f800000u { return (bits >> 16u) | 0x40u; }
    if size >= 0x7f7f8000u && size < 0x7f800000u { report_invalid(value, place); }
    return (bits + 0x7fffu + ((bits >> 16u) & 1u)) >> 16u;
}
