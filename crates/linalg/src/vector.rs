//! Loops over slices, written so that the compiler gives them SIMD.

use crate::sharing::greatest;
use gemm::pair::{self, load, mul_add, splat};
use std::collections::BinaryHeap;
use std::ops::Add;

const LANES: usize = 8;
/// A longer sum is halved, so that its error does not grow with its length.
const MOST_TERMS: usize = 1024;

#[inline(always)]
fn fold_lanes(a: &[f64], b: &[f64], step: impl Fn(f64, f64, f64) -> f64, merge: impl Fn(f64, f64) -> f64) -> f64 {
    let (a_chunks, a_rest) = a.as_chunks::<LANES>();
    let (b_chunks, b_rest) = b[..a.len()].as_chunks::<LANES>();
    let with_rest = |first| a_rest.iter().zip(b_rest).fold(first, |sum, (&a, &b)| step(sum, a, b));
    // For a small matrix, merging the lanes would be most of the work.
    if a_chunks.is_empty() {
        return with_rest(0.0);
    }
    let mut lanes = [0.0; LANES];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        lanes = std::array::from_fn(|lane| step(lanes[lane], a[lane], b[lane]));
    }
    let fours: [f64; 4] = std::array::from_fn(|lane| merge(lanes[lane], lanes[lane + 4]));
    with_rest(merge(merge(fours[0], fours[2]), merge(fours[1], fours[3])))
}

#[inline(never)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    if a.len() > MOST_TERMS {
        let half = a.len() / 2;
        return dot(&a[..half], &b[..half]) + dot(&a[half..], &b[half..]);
    }
    fold_lanes(a, b, |sum, a, b| sum + a * b, f64::add)
}

/// The second's values must not be negative.
pub fn dot_of_sizes(a: &[f64], b: &[f64]) -> f64 {
    fold_lanes(a, b, |sum, a, b| sum + a.abs() * b, f64::add)
}

/// The squares of the values must be in range.
pub fn length(values: &[f64]) -> f64 {
    dot(values, values).sqrt()
}

#[inline(never)]
pub fn sum_of_sizes(values: &[f64]) -> f64 {
    fold_lanes(values, values, |sum, value, _| sum + value.abs(), f64::add)
}

/// Unlike `f64::max`, this is one instruction in wasm.
#[inline(always)]
pub fn larger(peak: f64, value: f64) -> f64 {
    if peak < value { value } else { peak }
}

/// Gives the largest size. Beside a NaN it may give anything, since the compiler uses relaxed SIMD's maximum.
#[inline(never)]
pub fn largest(values: &[f64]) -> f64 {
    // A comparison of single values would be a branch, which no processor could predict.
    greatest(values, |values| {
        let (eights, rest) = values.as_chunks::<LANES>();
        let mut peaks = [splat(0.0); LANES / 2];
        for eight in eights {
            peaks = std::array::from_fn(|at| pair::larger(peaks[at], pair::abs(load(&eight.as_chunks().0[at]))));
        }
        let rest = rest.iter().map(|value| splat(value.abs()));
        let [one, other] = pair::values(peaks.into_iter().chain(rest).fold(splat(0.0), pair::larger));
        pair::values(pair::larger(splat(one), splat(other)))[0]
    })
}

#[inline(never)]
pub fn place_of_largest(values: &[f64]) -> usize {
    let peak = largest(values);
    values.iter().position(|value| value.abs() == peak).unwrap_or(0)
}

#[inline(never)]
pub fn are_finite(values: &[f64]) -> bool {
    // Zero times a value is NaN unless the value is finite.
    let has_flaw =
        |values: &[f64]| fold_lanes(values, values, |sum, value, _| sum + 0.0 * value, f64::add).is_nan().into();
    greatest(values, has_flaw) == 0.0
}

#[inline(never)]
pub fn add_scaled(sums: &mut [f64], factor: f64, values: &[f64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

/// Adds four columns in one pass. Each sum has the same bits wherever it lies in the list.
#[inline(never)]
pub fn add_combination(sums: &mut [f64], factors: [f64; 4], columns: [&[f64]; 4]) {
    let factors = factors.map(splat);
    let combined = |sum, values: [_; 4]| (0..4).fold(sum, |sum, at| mul_add(factors[at], values[at], sum));
    let columns = columns.map(|column| &column[..sums.len()]);
    let (pairs, last) = sums.as_chunks_mut();
    let [a, b, c, d] = columns.map(|column| column.as_chunks().0);
    for ((((sum, a), b), c), d) in pairs.iter_mut().zip(a).zip(b).zip(c).zip(d) {
        *sum = pair::values(combined(load(sum), [a, b, c, d].map(load)));
    }
    if let [sum] = last {
        *sum = pair::values(combined(splat(*sum), columns.map(|column| splat(column[2 * pairs.len()]))))[0];
    }
}

#[inline(never)]
pub fn add_scaled_sizes(sums: &mut [f64], factor: f64, values: &[f64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value.abs());
}

#[inline(never)]
pub fn multiply_by(values: &mut [f64], factor: f64) {
    values.iter_mut().for_each(|value| *value *= factor);
}

/// Gives the places of the values from the least up. Equal ones keep their order.
#[inline(never)]
pub fn rising_order(values: &[f64]) -> Vec<usize> {
    // These integers are in the order of `total_cmp`. A heap sorts them with a tenth of the code that `sort` takes.
    let key = |value: &f64| value.to_bits() as i64 ^ ((value.to_bits() as i64 >> 63) as u64 >> 1) as i64;
    let heap: BinaryHeap<(i64, usize)> = values.iter().map(key).zip(0..).collect();
    heap.into_sorted_vec().into_iter().map(|(_, place)| place).collect()
}

#[inline(never)]
pub fn picked(values: &[f64], places: &[usize]) -> Vec<f64> {
    places.iter().map(|&place| values[place]).collect()
}
