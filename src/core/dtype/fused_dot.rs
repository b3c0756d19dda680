//! One row times weights with an f16 scale for each group, unpacked in registers. This is how a token is decoded.

use super::codes::{GROUP, Group};
use super::f16;
use crate::core::simd::{F32x4, add, byte_lifter, dot_sixteen, multiply_add, splat, sum_lanes};

/// The sums are 2²⁸ times too large until the end, which values past 2⁶⁰ could overflow.
pub fn takes(values: &[f32]) -> bool {
    values.iter().all(|value| value.abs() < (1u64 << 60) as f32)
}

/// `runs` gives a block's codes as signed bytes, shifted left by `shift`.
#[inline(always)]
pub fn dot<Block>(
    (blocks, halves): (&[Block], &[u8]),
    values: &[Group],
    shift: u32,
    runs: impl Fn(&Block) -> [F32x4; 2],
) -> f32 {
    const SCALES: usize = 4096 / GROUP;
    let (lift, mut sum, mut scales) = (byte_lifter(), splat(0.0), [0.0; SCALES]);
    for (index, (blocks, values)) in blocks.chunks(SCALES).zip(values.chunks(SCALES)).enumerate() {
        f16::decode(halves, index * SCALES, 1, &mut scales[..blocks.len()]);
        for ((block, [first, second]), &scale) in blocks.iter().zip(values).zip(&scales) {
            let [a, b] = runs(block);
            sum = multiply_add(add(dot_sixteen(lift(a), first), dot_sixteen(lift(b), second)), splat(scale), sum);
        }
    }
    sum_lanes(sum) / (1 << (24 + shift)) as f32
}
