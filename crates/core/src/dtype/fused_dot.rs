//! One row times weights with an f16 scale for each group, unpacked in registers. This is how a token is decoded.

use super::codes::Row;
use super::f16;
use crate::simd::{self, F32x4, add, byte_lifter, dot_sixteen, multiply_add, splat, sum_lanes};

/// A call takes at most this many groups of weights. A short line has too few scales to widen them on their own.
pub const MAX_GROUPS: usize = 1024;

/// The sums are 2²⁸ times too large until the end, which values past 2⁶⁰ could overflow.
pub fn takes(values: &[f32]) -> bool {
    values.iter().all(|value| value.abs() < (1u64 << 60) as f32)
}

/// A block's head starts with its scale. `sub_blocks` gives its codes as signed bytes, shifted left by `shift`.
#[inline(always)]
pub fn dot<Block, const HEAD: usize>(
    (blocks, heads): (&[Block], &[u8]),
    row: &mut Row,
    dots: &mut [f32],
    shift: u32,
    sub_blocks: impl Fn(&Block, &[u8; HEAD]) -> [F32x4; 2],
) {
    let (values, scales) = (row.values, &mut row.spare[..blocks.len()]);
    f16::decode(heads, 0, HEAD / 2, scales);
    let lift = byte_lifter();
    for (line, dot) in dots.iter_mut().enumerate() {
        let (start, mut sum) = (line * values.len(), splat(0.0));
        let blocks = blocks[start..].iter().zip(&heads.as_chunks().0[start..]);
        for (((block, head), [first, second]), &scale) in blocks.zip(values).zip(&scales[start..]) {
            let [a, b] = sub_blocks(block, head);
            sum = multiply_add(add(dot_sixteen(lift(a), first), dot_sixteen(lift(b), second)), splat(scale), sum);
        }
        *dot = sum_lanes(sum) / (1 << (24 + shift)) as f32;
    }
}

/// Adds what each block's second f16 gives to the dot products. A head has `stride` f16.
pub fn add_offsets(heads: &[u8], stride: usize, row: &mut Row, dots: &mut [f32]) {
    let offsets = &mut row.spare[..dots.len() * row.sums.len()];
    f16::decode(heads, 1, stride, offsets);
    dots.iter_mut().zip(offsets.chunks(row.sums.len())).for_each(|(dot, own)| *dot += simd::dot(own, row.sums));
}
