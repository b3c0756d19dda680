// The functions that have no rounding error.
// import functions/bits

fn apply_neg(x: vec4f) -> vec4f {
    return bitcast<vec4f>(bitcast<vec4u>(x) ^ SIGN_BIT);
}

fn apply_abs(x: vec4f) -> vec4f {
    return bitcast<vec4f>(size_bits(x));
}

fn apply_sign(x: vec4f) -> vec4f {
    return overridden(vec4f(sign(rank_of(x))), NAN_BITS, is_nan(x));
}

// A rounded value keeps its sign, and from 2^23 on there is nothing to round.
fn as_whole(x: vec4f, rounded: vec4f) -> vec4f {
    return overridden(x, size_bits(rounded) | (bitcast<vec4u>(x) & SIGN_BIT), size_bits(x) < vec4u(0x4b000000u));
}

fn apply_floor(x: vec4f) -> vec4f {
    return as_whole(x, min(floor(x), select(vec4f(0x1p23f), vec4f(-1.0), rank_of(x) < vec4i())));
}

fn apply_ceil(x: vec4f) -> vec4f {
    return apply_neg(apply_floor(apply_neg(x)));
}

fn apply_round(x: vec4f) -> vec4f {
    return as_whole(x, round(x));
}

fn apply_maximum(a: vec4f, b: vec4f) -> vec4f {
    return overridden(a, bitcast<vec4u>(b), ((rank_of(a) < rank_of(b)) & !is_nan(a)) | is_nan(b));
}

fn apply_minimum(a: vec4f, b: vec4f) -> vec4f {
    return overridden(a, bitcast<vec4u>(b), ((rank_of(a) > rank_of(b)) & !is_nan(a)) | is_nan(b));
}

// Neither bound is NaN.
fn apply_clamp(x: vec4f, low: vec4f, high: vec4f) -> vec4f {
    let is_high = rank_of(x) > rank_of(high);
    let bound = select(bitcast<vec4u>(low), bitcast<vec4u>(high), is_high);
    return overridden(x, bound, (is_high | (rank_of(low) > rank_of(x))) & !is_nan(x));
}

fn apply_where(x: vec4f, condition: vec4f, other: vec4f) -> vec4f {
    return overridden(x, bitcast<vec4u>(other), is_zero(condition));
}

fn indicator(a: vec4f, b: vec4f, holds: vec4<bool>) -> vec4f {
    return vec4f(holds & !is_nan(a) & !is_nan(b));
}

fn apply_equal(a: vec4f, b: vec4f) -> vec4f {
    return indicator(a, b, rank_of(a) == rank_of(b));
}

fn apply_notEqual(a: vec4f, b: vec4f) -> vec4f {
    return 1.0 - apply_equal(a, b);
}

fn apply_less(a: vec4f, b: vec4f) -> vec4f {
    return indicator(a, b, rank_of(b) > rank_of(a));
}

fn apply_lessEqual(a: vec4f, b: vec4f) -> vec4f {
    return indicator(a, b, rank_of(b) >= rank_of(a));
}

fn apply_greater(a: vec4f, b: vec4f) -> vec4f {
    return apply_less(b, a);
}

fn apply_greaterEqual(a: vec4f, b: vec4f) -> vec4f {
    return apply_lessEqual(b, a);
}
