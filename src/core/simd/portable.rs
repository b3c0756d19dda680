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

pub fn transpose(rows: [F32x4; 4]) -> [F32x4; 4] {
    from_fn(|col| rows.map(|row| row[col]))
}
