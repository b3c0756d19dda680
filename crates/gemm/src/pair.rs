//! Two f64 in a SIMD register. The portable version lets the native tests run the same code.

#[cfg(target_arch = "wasm32")]
use std::arch::wasm32 as simd;

#[cfg(target_arch = "wasm32")]
pub type Pair = simd::v128;
#[cfg(not(target_arch = "wasm32"))]
pub type Pair = [f64; 2];

/// Each operation has its instruction, and what that does to one lane.
macro_rules! operations {
    ($($name:ident($($input:ident),*) = $instruction:ident, $lane:expr;)*) => {$(
        #[inline(always)]
        pub fn $name($($input: Pair),*) -> Pair {
            #[cfg(target_arch = "wasm32")]
            return simd::$instruction($($input),*);
            #[cfg(not(target_arch = "wasm32"))]
            [0, 1].map(|lane| {
                $(let $input = $input[lane];)*
                $lane
            })
        }
    )*};
}

operations! {
    add(a, b) = f64x2_add, a + b;
    mul(a, b) = f64x2_mul, a * b;
    div(a, b) = f64x2_div, a / b;
    mul_add(a, b, c) = f64x2_relaxed_madd, a * b + c;
    abs(a) = f64x2_abs, a.abs();
    larger(peak, value) = f64x2_pmax, if peak < value { value } else { peak };
}

#[inline(always)]
pub fn splat(value: f64) -> Pair {
    #[cfg(target_arch = "wasm32")]
    return simd::f64x2_splat(value);
    #[cfg(not(target_arch = "wasm32"))]
    [value; 2]
}

#[inline(always)]
pub fn load(values: &[f64; 2]) -> Pair {
    // SAFETY: the two types have one size, and any bits are valid in both.
    unsafe { std::ptr::from_ref(values).cast::<Pair>().read_unaligned() }
}

#[inline(always)]
pub fn values(pair: Pair) -> [f64; 2] {
    // SAFETY: as above.
    unsafe { std::ptr::from_ref(&pair).cast::<[f64; 2]>().read() }
}

#[inline(always)]
pub fn total(pair: Pair) -> f64 {
    values(pair)[0] + values(pair)[1]
}
