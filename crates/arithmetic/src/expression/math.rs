//! The functions that wasm has no instruction for. Their special values are NumPy's.

use std::f32::consts::{FRAC_2_PI, LN_2, LOG2_E, SQRT_2, TAU};
use tilemul_core::simd::{
    F32x4, abs, add, and, div, equal, floor, lanes, less, less_or_equal, load, mul, multiply_add, or, polynomial,
    round, select, shift_left, shift_right, splat, sqrt, sub, xor,
};

/// This is ln 2 in two parts, of which the first has few bits.
const LN_2_PARTS: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
/// A sum with this has a whole number in its low bits.
const TWO_TO_23: f32 = 8_388_608.0;

#[inline(always)]
fn bits(pattern: u32) -> F32x4 {
    splat(f32::from_bits(pattern))
}

/// Turns a mask into 1 or 0.
#[inline(always)]
pub fn indicator(mask: F32x4) -> F32x4 {
    and(mask, splat(1.0))
}

#[inline(always)]
pub fn sign(x: F32x4) -> F32x4 {
    select(sub(indicator(less(splat(0.0), x)), indicator(less(x, splat(0.0)))), x, equal(x, x))
}

#[inline(always)]
pub fn maximum(a: F32x4, b: F32x4) -> F32x4 {
    select(select(b, a, less(a, b)), b, equal(b, b))
}

#[inline(always)]
pub fn minimum(a: F32x4, b: F32x4) -> F32x4 {
    select(select(b, a, less(b, a)), b, equal(b, b))
}

/// Gives exp(rest) · 2^whole, for a rest under 0.4 in size.
#[inline(always)]
fn scaled_exp(rest: F32x4, whole: F32x4) -> F32x4 {
    let series = polynomial!(rest; 1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0);
    let power = |exponent| shift_left(add(exponent, splat(TWO_TO_23 + 127.0)), 23);
    // One power of two would not reach the subnormals or infinity.
    let half = floor(mul(whole, splat(0.5)));
    mul(mul(series, power(half)), power(sub(whole, half)))
}

#[inline(always)]
pub fn exp(x: F32x4) -> F32x4 {
    let x = minimum(maximum(x, splat(-105.0)), splat(90.0));
    let whole = round(mul(x, splat(LOG2_E)));
    scaled_exp(multiply_add(whole, splat(-LN_2_PARTS[1]), multiply_add(whole, splat(-LN_2_PARTS[0]), x)), whole)
}

/// Writes a positive x as m · 2^exponent with m near 1, and gives the exponent and ln m.
#[inline(always)]
fn split_log(x: F32x4) -> (F32x4, F32x4) {
    let is_subnormal = less(x, splat(f32::MIN_POSITIVE));
    let x = select(mul(x, splat(TWO_TO_23)), x, is_subnormal);
    let biased = sub(or(shift_right(x, 23), splat(TWO_TO_23)), splat(TWO_TO_23));
    let mantissa = or(and(x, bits(0x7f_ffff)), splat(1.0));
    let is_high = less(splat(SQRT_2), mantissa);
    let mantissa = select(mul(mantissa, splat(0.5)), mantissa, is_high);
    let ratio = div(sub(mantissa, splat(1.0)), add(mantissa, splat(1.0)));
    let series = polynomial!(mul(ratio, ratio); 2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0);
    (add(sub(biased, select(splat(150.0), splat(127.0), is_subnormal)), indicator(is_high)), mul(ratio, series))
}

#[inline(always)]
pub fn log(x: F32x4) -> F32x4 {
    let (exponent, rest) = split_log(x);
    let value = multiply_add(exponent, splat(LN_2_PARTS[0]), multiply_add(exponent, splat(LN_2_PARTS[1]), rest));
    let special = select(splat(f32::NEG_INFINITY), or(x, less(x, splat(0.0))), equal(x, splat(0.0)));
    select(value, special, and(less(splat(0.0), x), less(x, splat(f32::INFINITY))))
}

#[inline(always)]
fn is_odd(whole: F32x4) -> F32x4 {
    let half = mul(whole, splat(0.5));
    equal(sub(half, floor(half)), splat(0.5))
}

/// Takes a whole exponent from −15 to 15. The result is exact if f32 holds it.
#[inline(always)]
fn multiplied(mut base: F32x4, exponent: F32x4) -> F32x4 {
    let (mut power, mut left) = (splat(1.0), abs(exponent));
    for _ in 0..4 {
        power = select(mul(power, base), power, is_odd(left));
        (base, left) = (mul(base, base), floor(mul(left, splat(0.5))));
    }
    select(div(splat(1.0), power), power, less(exponent, splat(0.0)))
}

pub fn pow(x: F32x4, y: F32x4) -> F32x4 {
    let [zero, one, infinity] = [splat(0.0), splat(1.0), splat(f32::INFINITY)];
    let (size, is_whole) = (abs(x), equal(y, floor(y)));
    let (exponent, rest) = split_log(size);
    let rest = mul(rest, splat(LOG2_E));
    let doublings = mul(y, add(exponent, rest));
    // With y in two parts, each product with the exponent is exact.
    let (whole, high) = (round(doublings), and(y, bits(0xffff_f000)));
    let fraction = add(add(sub(mul(high, exponent), whole), mul(sub(y, high), exponent)), mul(y, rest));
    let mut power = scaled_exp(mul(fraction, splat(LN_2)), whole);

    power = select(sqrt(size), power, equal(y, splat(0.5)));
    let is_small = and(less(abs(y), splat(16.0)), less(abs(doublings), splat(120.0)));
    power = select(multiplied(size, y), power, and(is_whole, is_small));
    let is_ordinary = and(less(zero, size), less(size, infinity));
    let extreme = select(zero, infinity, xor(less(one, size), less(zero, y)));
    power = select(power, extreme, and(is_ordinary, less(abs(doublings), splat(160.0))));
    power = select(one, power, equal(size, one));
    power = or(power, and(and(x, splat(-0.0)), is_odd(y)));
    let is_real = select(is_whole, and(equal(x, x), equal(y, y)), and(is_ordinary, less(x, zero)));
    select(one, select(power, splat(f32::NAN), is_real), or(equal(y, zero), equal(x, one)))
}

/// Takes whole turns off a large angle, by the bits of 1 / 2π that matter at its exponent.
fn within_a_turn(angle: f32) -> f32 {
    const WORDS: [u32; 8] = [0, 0x28be_60db, 0x9391_054a, 0x7f09_d5f4, 0x7d4d_3770, 0x36d8_a566, 0x4f10_e410, 0];
    let (mantissa, first_bit) = (angle.to_bits() & 0x7f_ffff | 1 << 23, (angle.to_bits() >> 23 & 0xff) as usize - 118);
    let word = |at: usize| (u64::from(WORDS[at]) << 32 | u64::from(WORDS[at + 1])) << (first_bit % 32) >> 32;
    let turns = (word(first_bit / 32) << 32 | word(first_bit / 32 + 1)).wrapping_mul(mantissa.into()) as i64;
    (turns as f64 * (f64::from(angle.signum()) * std::f64::consts::TAU / 2f64.powi(64))) as f32
}

/// Gives sin(x + quarters · π / 2).
pub fn sine(mut x: F32x4, quarters: f32) -> F32x4 {
    // This is π / 2 in three parts. The first two have so few bits that their multiples are exact up to `LARGEST`.
    const PARTS: [f32; 3] = [201.0 / 128.0, 2029.0 / 4_194_304.0, 7.549_79e-8];
    const LARGEST: f32 = 2000.0 * TAU;
    if bytemuck::cast::<_, u128>(less_or_equal(splat(LARGEST), abs(x))) != 0 {
        x = load(&lanes(x).map(|it| if it.abs() >= LARGEST && it.is_finite() { within_a_turn(it) } else { it }));
    }
    let whole = round(mul(x, splat(FRAC_2_PI)));
    let rest = PARTS.iter().fold(x, |rest, &part| multiply_add(whole, splat(-part), rest));
    let (square, quadrant) = (mul(rest, rest), add(whole, splat(quarters)));
    let sine = mul(rest, polynomial!(square; 1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0));
    let cosine = polynomial!(square; 1.0 / 40_320.0, -1.0 / 720.0, 1.0 / 24.0, -0.5, 1.0);
    // The sums above lose the sign of a zero.
    let sine = select(x, sine, equal(x, splat(0.0)));
    xor(select(cosine, sine, is_odd(quadrant)), and(splat(-0.0), is_odd(floor(mul(quadrant, splat(0.5))))))
}
