//! The functions that a product may end with.

use tilemul_core::simd::{F32x4, abs, add, decay, div, less, map, mul, multiply_add, polynomial, select, splat, sub};

#[cfg_attr(target_arch = "wasm32", wasm_bindgen::prelude::wasm_bindgen)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Activation {
    #[default]
    None,
    Relu,
    Gelu,
    Silu,
    Sigmoid,
    Tanh,
}

#[inline(always)]
fn by_sign(x: F32x4, negative: F32x4, otherwise: F32x4) -> F32x4 {
    select(negative, otherwise, less(x, splat(0.0)))
}

#[inline(always)]
fn sigmoid(x: F32x4) -> F32x4 {
    let small = decay(abs(x));
    div(by_sign(x, small, splat(1.0)), add(splat(1.0), small))
}

/// −∞ times a closed gate is 0, not NaN.
#[inline(always)]
fn gate(x: F32x4, opening: F32x4) -> F32x4 {
    select(splat(0.0), mul(x, opening), less(x, splat(-87.0)))
}

/// This is Abramowitz and Stegun's formula 7.1.26 for erfc, whose error is under 1.5e-7.
#[inline(always)]
fn gelu(x: F32x4) -> F32x4 {
    let z = mul(abs(x), splat(std::f32::consts::FRAC_1_SQRT_2));
    let t = div(splat(1.0), multiply_add(z, splat(0.327_591_1), splat(1.0)));
    let series = polynomial!(t; 1.061_405_4, -1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6);
    let tail = mul(mul(mul(t, splat(0.5)), series), decay(mul(z, z)));
    gate(x, by_sign(x, tail, sub(splat(1.0), tail)))
}

/// Near 0, where the exponentials cancel, this uses the series.
#[inline(always)]
fn tanh(x: F32x4) -> F32x4 {
    let series = mul(x, polynomial!(mul(x, x); 62.0 / 2835.0, -17.0 / 315.0, 2.0 / 15.0, -1.0 / 3.0, 1.0));
    let small = decay(abs(add(x, x)));
    let size = div(sub(splat(1.0), small), add(splat(1.0), small));
    select(series, by_sign(x, sub(splat(0.0), size), size), less(abs(x), splat(0.25)))
}

impl Activation {
    pub const ALL: [Self; 6] = [Self::None, Self::Relu, Self::Gelu, Self::Silu, Self::Sigmoid, Self::Tanh];

    pub fn apply(self, values: &mut [f32]) {
        match self {
            Self::None => {}
            Self::Relu => map(values, |x| by_sign(x, splat(0.0), x)),
            Self::Gelu => map(values, gelu),
            Self::Silu | Self::Sigmoid => map(values, |x| {
                let opening = sigmoid(x);
                if self == Self::Silu { gate(x, opening) } else { opening }
            }),
            Self::Tanh => map(values, tanh),
        }
    }
}
