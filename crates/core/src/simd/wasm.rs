use core::arch::wasm32::*;

pub use core::arch::wasm32::{
    f32x4_abs as abs, f32x4_add as add, f32x4_ceil as ceil, f32x4_div as div, f32x4_eq as equal, f32x4_floor as floor,
    f32x4_le as less_or_equal, f32x4_lt as less, f32x4_mul as mul, f32x4_nearest as round, f32x4_pmax as max,
    f32x4_splat as splat, f32x4_sqrt as sqrt, f32x4_sub as sub, i32x4_shl as shift_left, u8x16_splat as splat_byte,
    u8x16_sub as sub_bytes, u32x4_shr as shift_right, v128 as F32x4, v128_and as and, v128_bitselect as select,
    v128_or as or, v128_xor as xor,
};

pub use core::arch::wasm32::{
    f64x2_add as add_doubles, f64x2_mul as mul_doubles, f64x2_splat as splat_double, f64x2_sub as sub_doubles,
    v128 as F64x2,
};

pub use core::arch::wasm32::{i16x8_sub as sub_shorts, i32x4_add as add_integers, i32x4_dot_i16x8 as dot_shorts};

#[inline(always)]
pub fn widen(quad: F32x4) -> [F64x2; 2] {
    [f64x2_promote_low_f32x4(quad), f64x2_promote_low_f32x4(i64x2_shuffle::<1, 1>(quad, quad))]
}

#[inline(always)]
pub fn narrow(low: F64x2, high: F64x2) -> F32x4 {
    i64x2_shuffle::<0, 2>(f32x4_demote_f64x2_zero(low), f32x4_demote_f64x2_zero(high))
}

#[inline(always)]
pub fn load(quad: &[f32; 4]) -> F32x4 {
    // SAFETY: the reference covers 16 bytes, and wasm loads need no alignment.
    unsafe { v128_load(quad.as_ptr().cast()) }
}

#[inline(always)]
pub fn store(quad: &mut [f32; 4], value: F32x4) {
    // SAFETY: as in `load`.
    unsafe { v128_store(quad.as_mut_ptr().cast(), value) }
}

#[inline(always)]
pub fn multiply_add(a: F32x4, b: F32x4, sum: F32x4) -> F32x4 {
    #[cfg(target_feature = "relaxed-simd")]
    return f32x4_relaxed_madd(a, b, sum);
    #[cfg(not(target_feature = "relaxed-simd"))]
    add(mul(a, b), sum)
}

#[inline(always)]
pub fn transpose([a, b, c, d]: [F32x4; 4]) -> [F32x4; 4] {
    let (ab_low, ab_high) = (i32x4_shuffle::<0, 4, 1, 5>(a, b), i32x4_shuffle::<2, 6, 3, 7>(a, b));
    let (cd_low, cd_high) = (i32x4_shuffle::<0, 4, 1, 5>(c, d), i32x4_shuffle::<2, 6, 3, 7>(c, d));
    [
        i64x2_shuffle::<0, 2>(ab_low, cd_low),
        i64x2_shuffle::<1, 3>(ab_low, cd_low),
        i64x2_shuffle::<0, 2>(ab_high, cd_high),
        i64x2_shuffle::<1, 3>(ab_high, cd_high),
    ]
}

#[inline(always)]
pub fn load_bytes(bytes: &[u8; 16]) -> F32x4 {
    // SAFETY: as in `load`.
    unsafe { v128_load(bytes.as_ptr().cast()) }
}

#[inline(always)]
pub fn widen_upper_halves(halves: &[u8; 8]) -> F32x4 {
    u32x4_shl(u32x4_extend_low_u16x8(u64x2(u64::from_le_bytes(*halves), 0)), 16)
}

#[inline(always)]
pub fn widen_bytes(codes: &[u8; 16]) -> [F32x4; 2] {
    let first = std::ptr::from_ref(codes).cast::<i8>();
    // SAFETY: each reads 8 of the reference's 16 bytes.
    unsafe { [i16x8_load_extend_i8x8(first), i16x8_load_extend_i8x8(first.add(8))] }
}

/// Converts sixteen signed bytes to floats.
#[inline(always)]
pub fn widen_codes(codes: &[u8; 16]) -> [F32x4; 4] {
    let [low, high] = widen_bytes(codes);
    [
        f32x4_convert_i32x4(i32x4_extend_low_i16x8(low)),
        f32x4_convert_i32x4(i32x4_extend_high_i16x8(low)),
        f32x4_convert_i32x4(i32x4_extend_low_i16x8(high)),
        f32x4_convert_i32x4(i32x4_extend_high_i16x8(high)),
    ]
}

/// Gives sixteen signed bytes as floats, times 2²⁴. A byte at the top of its lane needs no sign extension.
#[inline(always)]
pub fn byte_lifter() -> impl Fn(F32x4) -> [F32x4; 4] {
    let places = |first: u32| u32x4_add(u32x4(0, 1 << 24, 2 << 24, 3 << 24), u32x4_splat(first << 24 | 0x80_8080));
    let [a, b, c, d] = super::in_registers([places(0), places(4), places(8), places(12)]);
    #[inline(always)]
    move |bytes| {
        #[cfg(target_feature = "relaxed-simd")]
        let lift = |places| f32x4_convert_i32x4(i8x16_relaxed_swizzle(bytes, places));
        #[cfg(not(target_feature = "relaxed-simd"))]
        let lift = |places| f32x4_convert_i32x4(i8x16_swizzle(bytes, places));
        [lift(a), lift(b), lift(c), lift(d)]
    }
}

/// Gives floats that add up to the dot product of sixteen signed bytes with sixteen 16-bit integers.
#[inline(always)]
pub fn dot_codes(codes: &[u8; 16], integers: &[F32x4; 2]) -> F32x4 {
    let [low, high] = widen_bytes(codes);
    f32x4_convert_i32x4(i32x4_add(i32x4_dot_i16x8(low, integers[0]), i32x4_dot_i16x8(high, integers[1])))
}
