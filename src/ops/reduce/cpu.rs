//! The input is read in order, whichever axis is reduced.

use super::{Reduce, Reduction};
use crate::core::memory::{LINE, Reader};
use crate::core::simd::{dot, sum};
use crate::ops::rows::sum_of_squares;

/// A sum, or the largest value so far.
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
    match (reduction, partials) {
        (Reduction::Sum | Reduction::Mean, [only]) => only.value += sum(line),
        (Reduction::Length, [only]) => {
            let quick = dot(line, line);
            only.value += if (1e-30..1e30).contains(&quick) { quick.into() } else { sum_of_squares(line) };
        }
        (Reduction::Max | Reduction::Argmax, [only]) => line.iter().zip(first..).for_each(|(&x, at)| only.offer(x, at)),
        (_, partials) => {
            for (values, at) in line.chunks(partials.len()).zip(first..) {
                let pairs = partials.iter_mut().zip(values);
                match reduction {
                    Reduction::Sum | Reduction::Mean => pairs.for_each(|(partial, &x)| partial.value += f64::from(x)),
                    Reduction::Length => pairs.for_each(|(partial, &x)| partial.value += sum_of_squares(&[x])),
                    Reduction::Max | Reduction::Argmax => pairs.for_each(|(partial, &x)| partial.offer(x, at)),
                }
            }
        }
    }
}

pub fn compute(reduce: &Reduce, input: &Reader, result: &mut [f32]) {
    let ([outer, inner, length], reduction) = (reduce.layout.sizes(), reduce.reduction);
    let is_largest = matches!(reduction, Reduction::Max | Reduction::Argmax);
    let empty = Partial { value: if is_largest { f64::NEG_INFINITY } else { 0.0 }, index: 0 };
    let (mut partials, mut spare, divisor) = ([empty; LINE], [0.0; LINE], f64::from(reduce.divisor()));
    let steps = (LINE / inner).max(1);
    for (row, result) in result.chunks_mut(inner).take(outer).enumerate() {
        for (part, result) in result.chunks_mut(LINE).enumerate() {
            let partials = &mut partials[..result.len()];
            let mut first = 0;
            while first < length {
                let spare = &mut spare[..steps.min(length - first) * result.len()];
                fold(reduction, partials, input.line((row * length + first) * inner + part * LINE, 1, spare), first);
                first += steps;
            }
            for (place, partial) in result.iter_mut().zip(partials) {
                let Partial { value, index } = std::mem::replace(partial, empty);
                *place = match reduction {
                    Reduction::Sum | Reduction::Mean | Reduction::Max => (value / divisor) as f32,
                    Reduction::Argmax => index as f32,
                    Reduction::Length if value == 0.0 => 1.0,
                    Reduction::Length => value.sqrt() as f32,
                };
            }
        }
    }
}
