//! Dot products of a few rows with weights in a block format, which are never widened in memory.

use crate::core::dtype::codes::{Codes, GROUP, Group, Run, UNPACKED, Unpacked};
use crate::core::dtype::fused_dot;
use crate::core::error::Result;
use crate::core::memory::{Reader, zeroed};
use crate::core::simd::{F32x4, add, dot, dot_codes, dot_sixteen, mul, multiply_add, splat, sum_lanes, widen_codes};

/// A group of values, rounded to 8 bits and held in 16.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Rounded {
    runs: [[F32x4; 2]; 2],
    scale: f32,
}

pub struct CodedDot<'a> {
    codes: &'a Codes,
    rows: &'a [f32],
    depth: usize,
    can_fuse: bool,
    /// Empty at full precision.
    rounded: Vec<Rounded>,
    /// Of each group, for the mins.
    sums: Vec<f32>,
    unpacked: Unpacked,
}

/// Gives the sum of the rounded values too. A NaN or an infinity stays in the scale.
fn round(values: &[f32; GROUP]) -> (Rounded, f32) {
    let peak = f32::from_bits(values.iter().fold(0, |peak, value| value.abs().to_bits().max(peak)));
    let integers = values.map(|value| (value / peak * 127.0).round_ties_even() as i16);
    let (scale, sum) = (peak / 127.0, integers.iter().sum::<i16>());
    (Rounded { runs: bytemuck::cast(integers), scale }, f32::from(sum) * scale)
}

/// `runs` gives the dot products of a group's two runs, and what further scales both.
#[inline(always)]
fn dot_groups<Values>(
    codes: &Codes,
    (stored, unpacked): (&[Run], &Unpacked),
    groups: &[Values],
    runs: impl Fn(&[Run; 2], &Values) -> ([F32x4; 2], f32),
) -> f32 {
    let (mut sum, pairs) = (splat(0.0), stored.as_chunks().0.iter().zip(groups));
    if codes.scales_runs {
        for ((codes, group), &[first, second]) in pairs.zip(unpacked.scales.as_chunks().0) {
            let ([a, b], scale) = runs(codes, group);
            sum = multiply_add(multiply_add(a, splat(first), mul(b, splat(second))), splat(scale), sum);
        }
    } else {
        for ((codes, group), shared) in pairs.zip(&unpacked.scales) {
            let ([a, b], scale) = runs(codes, group);
            sum = multiply_add(add(a, b), splat(shared * scale), sum);
        }
    }
    sum_lanes(sum)
}

#[inline(never)]
fn dot_exact(codes: &Codes, unpacked: (&[Run], &Unpacked), values: &[f32]) -> f32 {
    let groups: &[Group] = bytemuck::cast_slice(values);
    dot_groups(codes, unpacked, groups, |[a, b], [first, second]| {
        ([dot_sixteen(widen_codes(a), first), dot_sixteen(widen_codes(b), second)], 1.0)
    })
}

#[inline(never)]
fn dot_rounded(codes: &Codes, unpacked: (&[Run], &Unpacked), groups: &[Rounded]) -> f32 {
    dot_groups(codes, unpacked, groups, |[a, b], Rounded { runs, scale }| {
        ([dot_codes(a, &runs[0]), dot_codes(b, &runs[1])], *scale)
    })
}

impl<'a> CodedDot<'a> {
    /// `depth` is whole blocks. `rounds` takes the rows to 8 bits.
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

    /// `add` takes a row, and a part of its product with the weights from `start` on.
    pub fn column(&mut self, weights: &Reader, start: usize, add: &mut dyn FnMut(usize, f32)) {
        if let Some(dot) = self.codes.dot.filter(|_| self.can_fuse) {
            return add(0, dot(weights.blocks(start, self.depth), bytemuck::cast_slice(self.rows)));
        }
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
