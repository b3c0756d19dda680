//! Four floats at a time.

use bytemuck::cast;
pub use core::arch::wasm32::*;

pub type Quad = [f32; 4];

#[inline(always)]
pub fn load(quad: &Quad) -> v128 {
    // SAFETY: the reference covers 16 bytes, and wasm loads need no alignment.
    unsafe { v128_load(quad.as_ptr().cast()) }
}

#[inline(always)]
pub fn store(quad: &mut Quad, value: v128) {
    // SAFETY: as in `load`.
    unsafe { v128_store(quad.as_mut_ptr().cast(), value) }
}

#[inline(always)]
pub fn multiply_add(a: v128, b: v128, sum: v128) -> v128 {
    #[cfg(target_feature = "relaxed-simd")]
    return f32x4_relaxed_madd(a, b, sum);
    #[cfg(not(target_feature = "relaxed-simd"))]
    f32x4_add(f32x4_mul(a, b), sum)
}

#[inline(always)]
pub fn transpose([a, b, c, d]: [v128; 4]) -> [v128; 4] {
    let (ab_low, ab_high) = (i32x4_shuffle::<0, 4, 1, 5>(a, b), i32x4_shuffle::<2, 6, 3, 7>(a, b));
    let (cd_low, cd_high) = (i32x4_shuffle::<0, 4, 1, 5>(c, d), i32x4_shuffle::<2, 6, 3, 7>(c, d));
    [
        i64x2_shuffle::<0, 2>(ab_low, cd_low),
        i64x2_shuffle::<1, 3>(ab_low, cd_low),
        i64x2_shuffle::<0, 2>(ab_high, cd_high),
        i64x2_shuffle::<1, 3>(ab_high, cd_high),
    ]
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a_quads, a_rest), (b_quads, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let ((a_fours, a_last), (b_fours, b_last)) = (a_quads.as_chunks::<4>(), b_quads.as_chunks::<4>());
    // Four sums, so that no multiply-add waits for the one before.
    let [mut s0, mut s1, mut s2, mut s3] = [f32x4_splat(0.0); 4];
    for (a, b) in a_fours.iter().zip(b_fours) {
        s0 = multiply_add(load(&a[0]), load(&b[0]), s0);
        s1 = multiply_add(load(&a[1]), load(&b[1]), s1);
        s2 = multiply_add(load(&a[2]), load(&b[2]), s2);
        s3 = multiply_add(load(&a[3]), load(&b[3]), s3);
    }
    for (a, b) in a_last.iter().zip(b_last) {
        s0 = multiply_add(load(a), load(b), s0);
    }
    let mut lanes = [0.0; 4];
    store(&mut lanes, f32x4_add(f32x4_add(s0, s1), f32x4_add(s2, s3)));
    a_rest.iter().zip(b_rest).fold((lanes[0] + lanes[1]) + (lanes[2] + lanes[3]), |sum, (a, b)| sum + a * b)
}

/// sums += factor · values
pub fn axpy(sums: &mut [f32], factor: f32, values: &[f32]) {
    let ((sum_quads, sum_rest), (quads, rest)) = (sums.as_chunks_mut::<4>(), values.as_chunks::<4>());
    for (sum, quad) in sum_quads.iter_mut().zip(quads) {
        store(sum, multiply_add(f32x4_splat(factor), load(quad), load(sum)));
    }
    sum_rest.iter_mut().zip(rest).for_each(|(sum, value)| *sum += factor * value);
}

/// out = a + b, or a · b
pub fn combine(out: &mut [f32], a: &[f32], b: &[f32], multiply: bool) {
    let done = out.len() / 4 * 4;
    for ((out, a), b) in out.as_chunks_mut::<4>().0.iter_mut().zip(a.as_chunks::<4>().0).zip(b.as_chunks::<4>().0) {
        store(out, if multiply { f32x4_mul(load(a), load(b)) } else { f32x4_add(load(a), load(b)) });
    }
    for index in done..out.len() {
        out[index] = if multiply { a[index] * b[index] } else { a[index] + b[index] };
    }
}

/// Converts f16 to f32 in whole quads, and returns how many values that was.
pub fn widen(halves: &[u16], out: &mut [f32]) -> usize {
    const REBIAS: u32 = (127 - 15) << 23;
    const SMALLEST_NORMAL: u32 = REBIAS + (1 << 23);
    for (out, &four) in out.as_chunks_mut::<4>().0.iter_mut().zip(halves.as_chunks::<4>().0) {
        let bits = u32x4_extend_low_u16x8(u64x2(cast(four), 0));
        let size = v128_and(bits, u32x4_splat(0x7fff));
        let shifted = u32x4_shl(size, 13);
        let special = v128_and(i32x4_ge(size, i32x4_splat(0x7c00)), u32x4_splat(0xff << 23));
        let normal = v128_or(u32x4_add(shifted, u32x4_splat(REBIAS)), special);
        let subnormal = f32x4_sub(v128_or(shifted, u32x4_splat(SMALLEST_NORMAL)), u32x4_splat(SMALLEST_NORMAL));
        let magnitude = v128_bitselect(subnormal, normal, i32x4_lt(size, i32x4_splat(0x400)));
        store(out, v128_or(magnitude, u32x4_shl(v128_xor(bits, size), 16)));
    }
    out.len() / 4 * 4
}
