//! Two f64 in a SIMD register. The portable version lets the native tests run the same kernel.

#[cfg(target_arch = "wasm32")]
pub use std::arch::wasm32::{
    f64x2_add as add, f64x2_mul as mul, f64x2_relaxed_madd as mul_add, f64x2_splat as splat, v128 as Pair,
};

#[cfg(not(target_arch = "wasm32"))]
pub use portable::*;

#[cfg(not(target_arch = "wasm32"))]
mod portable {
    pub type Pair = [f64; 2];

    pub fn splat(value: f64) -> Pair {
        [value; 2]
    }

    pub fn add(a: Pair, b: Pair) -> Pair {
        [a[0] + b[0], a[1] + b[1]]
    }

    pub fn mul(a: Pair, b: Pair) -> Pair {
        [a[0] * b[0], a[1] * b[1]]
    }

    pub fn mul_add(a: Pair, b: Pair, c: Pair) -> Pair {
        add(mul(a, b), c)
    }
}
