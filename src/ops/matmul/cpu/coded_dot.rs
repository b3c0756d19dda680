//! Dot products of a few rows with weights in a block format, which are never widened in memory.

use crate::core::dtype::codes::{Codes, GROUP, RUN, Run, UNPACKED, Unpacked};
use crate::core::error::Result;
use crate::core::memory::{Reader, zeroed};
use crate::core::simd::{F32x4, Quad, add, dot, dot_codes, lanes, load, mul, multiply_add, splat, widen_codes};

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

#[inline(always)]
fn dot_run(codes: &Run, values: &[Quad; RUN / 4]) -> F32x4 {
    let [a, b, c, d] = widen_codes(codes);
    let sum = multiply_add(b, load(&values[1]), mul(a, load(&values[0])));
    multiply_add(d, load(&values[3]), multiply_add(c, load(&values[2]), sum))
}

/// `runs` gives the dot products of a group's two runs, and what further scales both.
#[inline(always)]
fn dot_groups<Group>(
    codes: &Codes,
    (stored, unpacked): (&[Run], &Unpacked),
    groups: &[Group],
    runs: impl Fn(&[Run; 2], &Group) -> ([F32x4; 2], f32),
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
    let [a, b, c, d] = lanes(sum);
    (a + b) + (c + d)
}

#[inline(never)]
fn dot_exact(codes: &Codes, unpacked: (&[Run], &Unpacked), values: &[f32]) -> f32 {
    let groups: &[[[Quad; RUN / 4]; 2]] = bytemuck::cast_slice(values);
    dot_groups(codes, unpacked, groups, |[a, b], values| ([dot_run(a, &values[0]), dot_run(b, &values[1])], 1.0))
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
        Ok(Self { codes, rows, depth, rounded, sums, unpacked: bytemuck::Zeroable::zeroed() })
    }

    /// `add` takes a row, and a part of its product with the weights from `start` on.
    pub fn column(&mut self, weights: &Reader, start: usize, add: &mut dyn FnMut(usize, f32)) {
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
