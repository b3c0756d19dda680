// import common/error_flag

// It compares bits, which no NaN or subnormal gets past.
fn index_of(value: f32) -> u32 {
    let index = u32(value);
    let bits = bitcast<u32>(value);
    if index < params.bound && (bitcast<u32>(f32(index)) == bits || bits == 0x80000000u) {
        return index;
    }
    report_invalid(value, 0u);
    return params.bound;
}
