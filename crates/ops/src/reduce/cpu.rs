//! The input is read in order, whichever axis is reduced.

use super::{Reduce, Reduction};
use tilemul_arithmetic::parts::{CpuParts, PART_ELEMENTS};
use tilemul_core::layout::{Layout, OUTPUT};
use tilemul_core::memory::{LINE, required};
use tilemul_core::partition::Partition;
use tilemul_core::simd::doubles::{exact_sum, sum_of_squares};
use tilemul_core::simd::{dot, sum};

/// A sum, or the largest value so far. The least value is the largest of the values negated.
#[derive(Clone, Copy)]
struct Partial {
    value: f64,
    index: usize,
}

impl Partial {
    /// The first NaN stays.
    #[inline(always)]
    fn offer(&mut self, value: f32, index: usize) {
        if f64::from(value) > self.value || (value.is_nan() && !self.value.is_nan()) {
            *self = Self { value: value.into(), index };
        }
    }
}

/// `line` is whole steps along the axis, from `first` on, each with a value for every partial.
fn fold(reduction: Reduction, partials: &mut [Partial], line: &[f32], first: usize) {
    let sign = if reduction.is_least() { -1.0 } else { 1.0 };
    match (reduction, partials) {
        (Reduction::Sum | Reduction::Mean, [only]) => {
            let quick = sum(line);
            only.value += if quick.is_finite() { quick } else { exact_sum(line) };
        }
        (Reduction::Length | Reduction::MeanSquare, [only]) => {
            let quick = dot(line, line);
            only.value += if (1e-30..1e30).contains(&quick) { quick.into() } else { sum_of_squares(line, 0.0) };
        }
        (_, [only]) => line.iter().zip(first..).for_each(|(&x, at)| only.offer(sign * x, at)),
        (_, partials) => {
            for (values, at) in line.chunks(partials.len()).zip(first..) {
                let pairs = partials.iter_mut().zip(values);
                match reduction {
                    Reduction::Sum | Reduction::Mean => pairs.for_each(|(partial, &x)| partial.value += f64::from(x)),
                    Reduction::Length | Reduction::MeanSquare => {
                        pairs.for_each(|(partial, &x)| partial.value += f64::from(x).powi(2))
                    }
                    _ => pairs.for_each(|(partial, &x)| partial.offer(sign * x, at)),
                }
            }
        }
    }
}

pub fn parts(reduce: &Reduce) -> CpuParts<'_> {
    let ([_, inner, length], reduction) = (reduce.layout.sizes(), reduce.reduction);
    let empty = Partial { value: if reduction.picks() { f64::NEG_INFINITY } else { 0.0 }, index: 0 };
    let (steps, divisor) = ((LINE / inner).max(1), f64::from(reduce.divisor()));
    // A part that leaves its sums unfinished is one line wide, so that `partials` holds them all.
    let fits = |part: &Layout| {
        let is_one_line = part.outputs() <= LINE && part.sizes()[0] == 1;
        part.total_elements() <= 4 * PART_ELEMENTS as u64 && (is_one_line || part.sizes()[2] == length)
    };
    let (mut partials, mut spare) = (vec![empty; inner.min(LINE)], [0.0; LINE]);
    CpuParts::unshared(Partition::grown(reduce.layout.clone(), &[LINE, steps], &fits), move |part, inputs, output| {
        let [rows, cols, depth] = part.layout.sizes();
        for (row, col) in (0..rows).flat_map(|row| (0..cols).step_by(LINE).map(move |col| (row, col))) {
            let (start, partials) = (part.layout.offset(0) + col, &mut partials[..LINE.min(cols - col)]);
            for step in (0..depth).step_by(steps) {
                let spare = &mut spare[..steps.min(depth - step) * partials.len()];
                let line = required(inputs, 0).line(start + (row * length + step) * inner, 1, spare);
                fold(reduction, partials, line, part.corner[2] + step);
            }
            let result = &mut output.floats()[part.layout.offset(OUTPUT) + row * inner + col..];
            for (place, partial) in result.iter_mut().zip(partials).filter(|_| part.last) {
                let Partial { value, index } = std::mem::replace(partial, empty);
                *place = match reduction {
                    Reduction::Sum | Reduction::Mean | Reduction::MeanSquare | Reduction::Max => {
                        (value / divisor) as f32
                    }
                    Reduction::Min => -value as f32,
                    Reduction::Argmax | Reduction::Argmin => index as f32,
                    Reduction::Length if value == 0.0 => 1.0,
                    Reduction::Length => value.sqrt() as f32,
                };
            }
        }
        Ok(())
    })
}
