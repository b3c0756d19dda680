//! The same operations on plain arrays, so that the CPU twins compile and are tested natively too.

use bytemuck::cast;
use half::f16;
use std::array::from_fn;

pub type F32x4 = [f32; 4];

pub fn splat(value: f32) -> F32x4 {
    [value; 4]
}

pub fn load(quad: &[f32; 4]) -> F32x4 {
    *quad
}

pub fn store(quad: &mut [f32; 4], value: F32x4) {
    *quad = value;
}

pub fn add(a: F32x4, b: F32x4) -> F32x4 {
    from_fn(|lane| a[lane] + b[lane])
}

pub fn mul(a: F32x4, b: F32x4) -> F32x4 {
    from_fn(|lane| a[lane] * b[lane])
}

pub fn sub(a: F32x4, b: F32x4) -> F32x4 {
    from_fn(|lane| a[lane] - b[lane])
}

pub fn div(a: F32x4, b: F32x4) -> F32x4 {
    from_fn(|lane| a[lane] / b[lane])
}

pub fn multiply_add(a: F32x4, b: F32x4, sum: F32x4) -> F32x4 {
    add(mul(a, b), sum)
}

pub fn abs(a: F32x4) -> F32x4 {
    a.map(f32::abs)
}

/// Gives `a`, if either is NaN.
pub fn max(a: F32x4, b: F32x4) -> F32x4 {
    select(b, a, less(a, b))
}

pub fn sqrt(a: F32x4) -> F32x4 {
    a.map(f32::sqrt)
}

pub fn floor(a: F32x4) -> F32x4 {
    a.map(f32::floor)
}

pub fn ceil(a: F32x4) -> F32x4 {
    a.map(f32::ceil)
}

pub fn round(a: F32x4) -> F32x4 {
    a.map(f32::round_ties_even)
}

/// A comparison sets all the bits of each lane where it holds.
fn mask(holds: impl Fn(usize) -> bool) -> F32x4 {
    from_fn(|lane| f32::from_bits(if holds(lane) { !0 } else { 0 }))
}

pub fn less(a: F32x4, b: F32x4) -> F32x4 {
    mask(|lane| a[lane] < b[lane])
}

pub fn less_or_equal(a: F32x4, b: F32x4) -> F32x4 {
    mask(|lane| a[lane] <= b[lane])
}

pub fn equal(a: F32x4, b: F32x4) -> F32x4 {
    mask(|lane| a[lane] == b[lane])
}

pub fn select(set: F32x4, clear: F32x4, mask: F32x4) -> F32x4 {
    from_fn(|lane| if mask[lane].to_bits() == 0 { clear[lane] } else { set[lane] })
}

pub fn shift_left(a: F32x4, bits: u32) -> F32x4 {
    a.map(|lane| f32::from_bits(lane.to_bits() << bits))
}

pub fn transpose(rows: [F32x4; 4]) -> [F32x4; 4] {
    from_fn(|col| rows.map(|row| row[col]))
}

pub fn shift_right(a: F32x4, bits: u32) -> F32x4 {
    a.map(|lane| f32::from_bits(lane.to_bits() >> bits))
}

pub fn and(a: F32x4, b: F32x4) -> F32x4 {
    cast(cast::<_, u128>(a) & cast::<_, u128>(b))
}

pub fn or(a: F32x4, b: F32x4) -> F32x4 {
    cast(cast::<_, u128>(a) | cast::<_, u128>(b))
}

pub fn xor(a: F32x4, b: F32x4) -> F32x4 {
    cast(cast::<_, u128>(a) ^ cast::<_, u128>(b))
}

pub fn splat_byte(byte: u8) -> F32x4 {
    cast([byte; 16])
}

pub fn load_bytes(bytes: &[u8; 16]) -> F32x4 {
    cast(*bytes)
}

pub fn sub_bytes(a: F32x4, b: F32x4) -> F32x4 {
    let [a, b]: [[u8; 16]; 2] = cast([a, b]);
    load_bytes(&from_fn(|lane| a[lane].wrapping_sub(b[lane])))
}

pub fn widen_upper_halves(halves: &[u8; 8]) -> F32x4 {
    cast::<_, [u16; 4]>(*halves).map(|half| f32::from_bits(u32::from(half) << 16))
}

pub fn widen_codes(codes: &[u8; 16]) -> [F32x4; 4] {
    cast(cast::<_, [i8; 16]>(*codes).map(f32::from))
}

pub fn widen_bytes(codes: &[u8; 16]) -> [F32x4; 2] {
    cast(cast::<_, [i8; 16]>(*codes).map(i16::from))
}

pub fn sub_shorts(a: F32x4, b: F32x4) -> F32x4 {
    let [a, b]: [[i16; 8]; 2] = cast([a, b]);
    cast::<[i16; 8], _>(from_fn(|lane| a[lane] - b[lane]))
}

pub fn dot_shorts(a: F32x4, b: F32x4) -> F32x4 {
    let [a, b] = cast::<_, [[i16; 8]; 2]>([a, b]).map(|shorts| shorts.map(i32::from));
    cast::<[i32; 4], _>(from_fn(|lane| a[2 * lane] * b[2 * lane] + a[2 * lane + 1] * b[2 * lane + 1]))
}

pub fn add_integers(a: F32x4, b: F32x4) -> F32x4 {
    let [a, b]: [[i32; 4]; 2] = cast([a, b]);
    cast::<[i32; 4], _>(from_fn(|lane| a[lane] + b[lane]))
}

pub fn byte_lifter() -> impl Fn(F32x4) -> [F32x4; 4] {
    |bytes| widen_codes(&cast(bytes)).map(|codes| mul(codes, splat(16_777_216.0)))
}

pub fn dot_codes(codes: &[u8; 16], integers: &[F32x4; 2]) -> F32x4 {
    let pairs = cast::<_, [i8; 16]>(*codes).into_iter().zip(cast::<_, [i16; 16]>(*integers));
    [pairs.map(|(code, integer)| f32::from(code) * f32::from(integer)).sum(), 0.0, 0.0, 0.0]
}

pub struct Widener;

impl Widener {
    pub fn load() -> Self {
        Self
    }

    pub fn normal(&self, halves: &[u8; 32]) -> Option<[F32x4; 4]> {
        cast::<_, [u16; 16]>(*halves).iter().all(|&bits| f16::from_bits(bits).is_normal()).then(|| self.any(halves))
    }

    pub fn any(&self, halves: &[u8; 32]) -> [F32x4; 4] {
        cast(cast::<_, [u16; 16]>(*halves).map(|bits| f16::from_bits(bits).to_f32()))
    }
}

pub type F64x2 = [f64; 2];

pub fn splat_double(value: f64) -> F64x2 {
    [value; 2]
}

pub fn add_doubles(a: F64x2, b: F64x2) -> F64x2 {
    from_fn(|lane| a[lane] + b[lane])
}

pub fn sub_doubles(a: F64x2, b: F64x2) -> F64x2 {
    from_fn(|lane| a[lane] - b[lane])
}

pub fn mul_doubles(a: F64x2, b: F64x2) -> F64x2 {
    from_fn(|lane| a[lane] * b[lane])
}

pub fn widen(quad: F32x4) -> [F64x2; 2] {
    cast(quad.map(f64::from))
}

pub fn narrow(low: F64x2, high: F64x2) -> F32x4 {
    cast::<_, [f64; 4]>([low, high]).map(|value| value as f32)
}
