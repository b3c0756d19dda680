//! f16 to f32, sixteen at a time. wasm has no instruction for it.

use super::in_registers;
use core::arch::wasm32::*;

pub struct Widener {
    kept: v128,
    rebias: v128,
    /// These are the lowest bit of the exponent, and the other four.
    one: v128,
    exponent: v128,
}

/// Makes floats from their lower and upper 16 bits.
#[inline(always)]
fn join(lower: v128, upper: v128) -> [v128; 2] {
    [u16x8_shuffle::<0, 8, 1, 9, 2, 10, 3, 11>(lower, upper), u16x8_shuffle::<4, 12, 5, 13, 6, 14, 7, 15>(lower, upper)]
}

impl Widener {
    #[inline(always)]
    pub fn load() -> Self {
        let [kept, rebias, one, exponent] =
            in_registers([u16x8_splat(0x8fff), u16x8_splat((127 - 15) << 7), u16x8_splat(0x400), u16x8_splat(0x7800)]);
        Self { kept, rebias, one, exponent }
    }

    /// Gives 0 for a zero, a subnormal, an infinity or a NaN.
    #[inline(always)]
    fn is_normal(&self, bits: v128) -> v128 {
        v128_and(u16x8_add(bits, self.one), self.exponent)
    }

    #[inline(always)]
    fn upper_half(&self, bits: v128) -> v128 {
        u16x8_add(v128_and(i16x8_shr(bits, 3), self.kept), self.rebias)
    }

    /// Takes the short way, if all sixteen are normal.
    #[inline(always)]
    pub fn normal(&self, halves: &[u8; 32]) -> Option<[v128; 4]> {
        let [low, high]: [v128; 2] = bytemuck::cast(*halves);
        let widen = |bits| join(u16x8_shl(bits, 13), self.upper_half(bits));
        u16x8_all_true(u16x8_min(self.is_normal(low), self.is_normal(high)))
            .then(|| bytemuck::cast([widen(low), widen(high)]))
    }

    #[inline(always)]
    pub fn any(&self, halves: &[u8; 32]) -> [v128; 4] {
        let [low, high]: [v128; 2] = bytemuck::cast(*halves);
        bytemuck::cast([self.any_eight(low), self.any_eight(high)])
    }

    /// The largest exponent stays the largest. A subnormal gains a leading 1, which is then subtracted.
    #[inline(always)]
    fn any_eight(&self, bits: v128) -> [v128; 2] {
        let zero = u16x8_splat(0);
        let (is_extreme, is_large) = (u16x8_eq(self.is_normal(bits), zero), i16x8_shr(u16x8_shl(bits, 1), 15));
        let raise = v128_and(is_extreme, v128_bitselect(self.rebias, u16x8_shr(self.one, 3), is_large));
        let upper = u16x8_add(self.upper_half(bits), raise);
        let lead = v128_and(v128_andnot(is_extreme, is_large), u16x8_shl(u16x8_shr(upper, 7), 7));
        let ([a, b], [lead_a, lead_b]) = (join(u16x8_shl(bits, 13), upper), join(zero, lead));
        // The subtraction turns −0 into 0.
        let [sign_a, sign_b] = join(zero, v128_and(bits, u16x8_shl(self.one, 5)));
        [v128_or(f32x4_sub(a, lead_a), sign_a), v128_or(f32x4_sub(b, lead_b), sign_b)]
    }
}
