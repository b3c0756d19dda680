//! Dot products of a few rows with weights in a block format, which are never widened in memory.

use tilemul_core::dtype::codes::{Codes, FusedDot, GROUP, Group, Row, SubBlock, UNPACKED, Unpacked};
use tilemul_core::dtype::fused_dot::{self, MAX_GROUPS};
use tilemul_core::error::Result;
use tilemul_core::memory::{Reader, zeroed};
use tilemul_core::simd::{F32x4, add, dot, dot_codes, dot_sixteen, mul, multiply_add, splat, sum_lanes, widen_codes};

const LARGEST: f32 = i16::MAX as f32;

/// A group of values, rounded to 16 bits.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Rounded {
    sub_blocks: [[F32x4; 2]; 2],
    scale: f32,
}

pub struct CodedDot<'a> {
    codes: &'a Codes,
    rows: &'a [f32],
    depth: usize,
    can_fuse: bool,
    /// This is empty at full precision.
    rounded: Vec<Rounded>,
    /// The mins need the sum of each group.
    sums: Vec<f32>,
    unpacked: Unpacked,
}

/// Gives the sum of the rounded values too. A NaN or an infinity stays in the scale.
fn round(values: &[f32; GROUP]) -> (Rounded, f32) {
    let peak = f32::from_bits(values.iter().fold(0, |peak, value| value.abs().to_bits().max(peak)));
    let integers = values.map(|value| (value / peak * LARGEST).round_ties_even() as i16);
    let (scale, sum) = (peak / LARGEST, integers.iter().map(|&it| i32::from(it)).sum::<i32>());
    (Rounded { sub_blocks: bytemuck::cast(integers), scale }, sum as f32 * scale)
}

/// `sub_blocks` gives the dot products of a group's two sub-blocks, and what further scales both.
#[inline(always)]
fn dot_groups<Values>(
    codes: &Codes,
    (stored, unpacked): (&[SubBlock], &Unpacked),
    groups: &[Values],
    sub_blocks: impl Fn(&[SubBlock; 2], &Values) -> ([F32x4; 2], f32),
) -> f32 {
    let mut sum = splat(0.0);
    // A zip of zips would call functions that a build for size does not inline.
    let stored = &stored.as_chunks().0[..groups.len()];
    if codes.scales_sub_blocks {
        for (at, &[first, second]) in unpacked.scales.as_chunks().0[..groups.len()].iter().enumerate() {
            let ([a, b], scale) = sub_blocks(&stored[at], &groups[at]);
            sum = multiply_add(multiply_add(a, splat(first), mul(b, splat(second))), splat(scale), sum);
        }
    } else {
        for (at, shared) in unpacked.scales[..groups.len()].iter().enumerate() {
            let ([a, b], scale) = sub_blocks(&stored[at], &groups[at]);
            sum = multiply_add(add(a, b), splat(shared * scale), sum);
        }
    }
    sum_lanes(sum)
}

#[inline(never)]
fn dot_exact(codes: &Codes, unpacked: (&[SubBlock], &Unpacked), values: &[f32]) -> f32 {
    let groups: &[Group] = bytemuck::cast_slice(values);
    dot_groups(codes, unpacked, groups, |[a, b], [first, second]| {
        ([dot_sixteen(widen_codes(a), first), dot_sixteen(widen_codes(b), second)], 1.0)
    })
}

#[inline(never)]
fn dot_rounded(codes: &Codes, unpacked: (&[SubBlock], &Unpacked), groups: &[Rounded]) -> f32 {
    dot_groups(codes, unpacked, groups, |[a, b], Rounded { sub_blocks, scale }| {
        ([dot_codes(a, &sub_blocks[0]), dot_codes(b, &sub_blocks[1])], *scale)
    })
}

impl<'a> CodedDot<'a> {
    /// `depth` is whole blocks. `rounds` takes the rows to 16 bits.
    pub fn new(codes: &'a Codes, rows: &'a [f32], depth: usize, rounds: bool) -> Result<Self> {
        let groups = rows.as_chunks::<GROUP>().0;
        let (mut rounded, mut sums) = (zeroed(if rounds { groups.len() } else { 0 })?, zeroed(groups.len())?);
        for (index, values) in groups.iter().enumerate() {
            if rounds {
                (rounded[index], sums[index]) = round(values);
            } else if codes.has_mins {
                sums[index] = values.iter().sum();
            }
        }
        let can_fuse = !rounds && rows.len() == depth && fused_dot::takes(rows);
        Ok(Self { codes, rows, depth, can_fuse, rounded, sums, unpacked: bytemuck::Zeroable::zeroed() })
    }

    /// The weights are `count` lines from `start` on, `stride` apart. `add` takes a row, a line and a part of their
    /// product.
    pub fn multiply(
        &mut self,
        weights: &Reader,
        [start, stride, count]: [usize; 3],
        add: &mut dyn FnMut(usize, usize, f32),
    ) {
        if let Some(dot) = self.codes.dot.filter(|_| self.can_fuse) {
            return self.fused(dot, weights, [start, stride, count], add);
        }
        (0..count).for_each(|line| self.line(weights, start + line * stride, &mut |row, sum| add(row, line, sum)));
    }

    fn fused(
        &self,
        dot: FusedDot,
        weights: &Reader,
        [start, stride, count]: [usize; 3],
        add: &mut dyn FnMut(usize, usize, f32),
    ) {
        let most = if stride == self.depth { MAX_GROUPS / self.sums.len() } else { 1 };
        let [mut spare, mut dots] = [[0.0; MAX_GROUPS]; 2];
        let mut row = Row { values: bytemuck::cast_slice(self.rows), sums: &self.sums, spare: &mut spare };
        for first in (0..count).step_by(most) {
            let dots = &mut dots[..most.min(count - first)];
            dot(weights.blocks(start + first * stride, dots.len() * self.depth), &mut row, dots);
            dots.iter().zip(first..).for_each(|(&sum, line)| add(0, line, sum));
        }
    }

    fn line(&mut self, weights: &Reader, start: usize, add: &mut dyn FnMut(usize, f32)) {
        for done in (0..self.depth).step_by(UNPACKED) {
            let count = UNPACKED.min(self.depth - done);
            let unpacked = weights.unpack(self.codes, start + done, count, &mut self.unpacked);
            for (row, first) in (done..self.rows.len()).step_by(self.depth).enumerate() {
                let groups = first / GROUP..(first + count) / GROUP;
                let mut sum = match self.rounded.get(groups.clone()) {
                    Some(rounded) => dot_rounded(self.codes, unpacked, rounded),
                    None => dot_exact(self.codes, unpacked, &self.rows[first..first + count]),
                };
                if self.codes.has_mins {
                    sum -= dot(&unpacked.1.mins[..groups.len()], &self.sums[groups]);
                }
                add(row, sum);
            }
        }
    }
}
