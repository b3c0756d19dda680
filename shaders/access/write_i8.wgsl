// import access/write_narrow
// import common/error_flag

const NARROW_BITS = 8u;

// Rounds to nearest even. Drivers may assume that floats are finite, so those that are not are told by their bits.
fn narrow(value: f32, place: u32) -> u32 {
    let is_finite = (bitcast<u32>(value) << 1u) < 0xff000000u;
    if !is_finite || value < -128.5 || value >= 127.5 { report_invalid(value, place); }
    return bitcast<u32>(i32(clamp(round(value), -128.0, 127.0))) & 255u;
}
