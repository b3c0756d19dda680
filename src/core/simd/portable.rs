//! The same operations on plain arrays, so that the CPU twins compile and are tested natively too.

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

/// `a`, if either is NaN.
pub fn max(a: F32x4, b: F32x4) -> F32x4 {
    select(b, a, less(a, b))
}

/// A mask.
pub fn less(a: F32x4, b: F32x4) -> F32x4 {
    from_fn(|lane| f32::from_bits(if a[lane] < b[lane] { !0 } else { 0 }))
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
