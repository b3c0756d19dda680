// The built-ins leave special values to the driver, and lose digits on large arguments. So they get only small ones.
// import functions/bits

// This is ln 2 in two parts, of which the first has few bits.
const LN_2_PARTS = vec2f(355.0 / 512.0, -2.1219444e-4);

// A size is mantissa · 2^exponent, with the mantissa from √½ to √2.
struct Decomposed { mantissa: vec4f, exponent: vec4i }

fn decompose(x: vec4f) -> Decomposed {
    let is_subnormal = size_bits(x) < vec4u(0x800000u);
    var bits = vec4i(size_bits(x));
    if any(is_subnormal) { bits = select(bits, bitcast<vec4i>(vec4f(bits)), is_subnormal); }
    let exponent = (bits - 0x3f3504f4) >> vec4u(23u);
    return Decomposed(bitcast<vec4f>(bits - exponent * 0x800000), exponent - 149 * vec4i(is_subnormal));
}

fn two_to_the(exponent: vec4i) -> vec4f {
    return bitcast<vec4f>((exponent + 127) << vec4u(23u));
}

// Whether x is 0, infinite or NaN.
fn is_special(x: vec4f) -> vec4<bool> {
    return is_zero(x) | (size_bits(x) >= INFINITE_BITS);
}

// Whether x is positive and far from both ends of the range. Most values are, and a quad of them takes a short way
// through each function here. A value gets the same bits by either way, whatever its neighbours are.
fn is_moderate(x: vec4f) -> vec4<bool> {
    return vec4u(0x60000000u) > bitcast<vec4u>(x) - 0x10000000u;
}

// One correction makes the root of a square exact.
fn moderate_root(x: vec4f) -> vec4f {
    let inverse = inverseSqrt(x);
    let rough = as_stored(x * inverse);
    return fma(as_stored(fma(-rough, rough, x)), 0.5 * inverse, rough);
}

fn root_of_size(x: vec4f) -> vec4f {
    let parts = decompose(x);
    let square = parts.mantissa * vec4f(1 + (parts.exponent & vec4i(1)));
    return as_stored(moderate_root(square)) * two_to_the(parts.exponent >> vec4u(1u));
}

fn apply_sqrt(x: vec4f) -> vec4f {
    let root = moderate_root(x);
    if all(is_moderate(x)) { return root; }
    let size = overridden(select(root_of_size(x), root, is_moderate(x)), bitcast<vec4u>(x), is_special(x));
    return overridden(size, NAN_BITS, rank_of(x) < vec4i());
}

fn exp_near_zero(x: vec4f) -> vec4f {
    let series = 1.0 / 6.0 + x * (1.0 / 24.0 + x * (1.0 / 120.0 + x * (1.0 / 720.0 + x * (1.0 / 5040.0))));
    return 1.0 + x * (1.0 + x * (0.5 + x * series));
}

// One power of two would not reach the ends of the range.
fn doubled(value: vec4f, times: vec4f) -> vec4f {
    let half = vec4i(times) / 2;
    return as_stored(value * two_to_the(half)) * two_to_the(vec4i(times) - half);
}

fn apply_exp(x: vec4f) -> vec4f {
    let whole = round(x * 1.44269504);
    let value = exp_near_zero(as_stored(x - whole * LN_2_PARTS.x) - whole * LN_2_PARTS.y);
    // These are the bits of 87.
    if all(size_bits(x) < vec4u(0x42ae0000u)) { return value * two_to_the(vec4i(whole)); }
    // These are the bits of the ends of the range: 88.72, and −104.
    let capped = overridden(doubled(value, whole), INFINITE_BITS, rank_of(x) > vec4i(0x42b17217));
    return overridden(overridden(capped, vec4u(), rank_of(x) < vec4i(-0x42d00000)), NAN_BITS, is_nan(x));
}

fn log_near_one(mantissa: vec4f) -> vec4f {
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    return ratio * (2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0 + square * (2.0 / 9.0)))));
}

fn apply_log(x: vec4f) -> vec4f {
    let parts = decompose(x);
    let exponent = vec4f(parts.exponent);
    let value = exponent * LN_2_PARTS.x + (exponent * LN_2_PARTS.y + log_near_one(parts.mantissa));
    if all(is_moderate(x)) { return value; }
    let special = select(bitcast<vec4u>(x), INFINITE_BITS | SIGN_BIT, is_zero(x));
    return overridden(overridden(value, special, is_special(x)), NAN_BITS, rank_of(x) < vec4i());
}

// Takes a whole exponent from −15 to 15. With a positive one, the result is exact if f32 holds it.
fn multiplied(x: vec4f, exponent: vec4i) -> vec4f {
    var base = x;
    var power = vec4f(1.0);
    /* unroll */ for (var bit = 0u; bit < 4u; bit++) {
        power = select(power, power * base, (abs(exponent) & vec4i(1 << bit)) != vec4i());
        base *= base;
    }
    return select(power, 1.0 / power, exponent < vec4i());
}

fn apply_pow(x: vec4f, given: vec4f) -> vec4f {
    // From 2^40 on, every exponent is even and takes the result out of range.
    let y = overridden(given, (bitcast<vec4u>(given) & SIGN_BIT) | vec4u(0x53800000u), size_bits(given) > vec4u(0x53800000u));
    let parts = decompose(x);
    let exponent = vec4f(parts.exponent);
    let rest = log_near_one(parts.mantissa) * 1.44269504;
    let doublings = y * (exponent + rest);
    let whole = round(doublings);
    // With y in two parts, each product with the exponent is exact.
    let high = bitcast<vec4f>(bitcast<vec4u>(y) & vec4u(0xfffff000u));
    let fraction = as_stored(as_stored(high * exponent - whole) + as_stored(y - high) * exponent) + y * rest;
    var power = doubled(exp_near_zero(fraction * 0.69314718), whole);
    let is_whole = rank_of(y) == rank_of(floor(y));
    if all(is_moderate(x) & is_moderate(abs(given)) & !is_whole & (y != vec4f(0.5)) & (vec4f(160.0) > abs(doublings))) { return power; }

    power = select(power, root_of_size(x), y == vec4f(0.5));
    let is_small = (vec4f(16.0) > abs(y)) & (vec4f(120.0) > abs(doublings));
    power = select(power, multiplied(abs(x), vec4i(y)), is_whole & is_small);
    let grows = (size_bits(x) > ONE_BITS) == (rank_of(y) > vec4i());
    power = overridden(power, select(vec4u(), INFINITE_BITS, grows), is_special(x) | (abs(doublings) >= vec4f(160.0)));
    power = overridden(power, bitcast<vec4u>(power) | (bitcast<vec4u>(x) & SIGN_BIT), (fract(y * 0.5) == vec4f(0.5)) & is_whole);
    let is_complex = (vec4i() > rank_of(x)) & !is_special(x) & !is_whole;
    power = overridden(power, NAN_BITS, is_nan(x) | is_nan(given) | is_complex);
    return overridden(power, ONE_BITS, is_zero(y) | (bitcast<vec4u>(x) == ONE_BITS));
}
