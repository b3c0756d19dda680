//! Tells rounding errors from a matrix that is not symmetric, whatever the units of its rows.

use crate::failure::{Failure, Result};
use crate::matrix::Matrix;
use crate::scaling::row_peaks;
use crate::sharing::pass;
use crate::vector::{larger, largest};
use faer::prelude::IntoConst;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tilemul_team::each;

/// The type that a matrix came in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    Single,
    Double,
}

impl Precision {
    /// Two mirrored entries may differ by this share of their natural size.
    pub(crate) fn tolerance(self) -> f64 {
        if self == Self::Single { 1e-5 } else { 1e-10 }
    }
}

/// This is what a few roundings leave. A row that has cancelled to 0 may be this large beside another.
const ROUNDING: f64 = 64.0 * f64::EPSILON;
/// Each sweep halves the error of the units' exponents.
const SWEEPS: usize = 12;

/// A strip of this many rows keeps both triangles in the cache.
const STRIP: usize = 16;

/// Gives the first place above the diagonal whose entry differs from its mirror image by too much. `is_allowed` takes
/// the place and the difference.
#[inline(never)]
fn find_gap(a: &Matrix, is_allowed: &(dyn Fn(usize, usize, f64) -> bool + Sync)) -> Option<(usize, usize)> {
    let first_strip = AtomicUsize::new(usize::MAX);
    let in_strip = |strip: usize| {
        let top = strip * STRIP;
        (top..a.cols).find_map(|col| {
            let pairs = a.col(col)[top..col.min(top + STRIP)].iter().zip(top..);
            let mut gaps = pairs.map(|(value, row)| (row, (value - a[(col, row)]).abs()));
            gaps.find(|&(row, gap)| gap != 0.0 && !is_allowed(row, col, gap)).map(|(row, _)| (row, col))
        })
    };
    each(pass(2 * a.values.len()), a.rows.div_ceil(STRIP), &|strip| {
        if strip < first_strip.load(Relaxed) && in_strip(strip).is_some() {
            first_strip.fetch_min(strip, Relaxed);
        }
    });
    Some(first_strip.into_inner()).filter(|&strip| strip < a.rows).and_then(in_strip)
}

pub fn is_symmetric(a: &Matrix) -> bool {
    find_gap(a, &|_, _, _| false).is_none()
}

pub fn is_symmetric_but_for_rounding(a: &Matrix) -> bool {
    let root = |at: usize| a[(at, at)].abs().sqrt();
    find_gap(a, &|row, col, gap| gap <= ROUNDING * larger(a[(row, col)].abs(), root(row) * root(col))).is_none()
}

/// Replaces the two triangles with their mean.
#[inline(never)]
pub fn average(a: &mut Matrix) {
    let n = a.rows;
    let whole = a.view_mut().into_const();
    each(pass(2 * n * n), n.div_ceil(STRIP), &|strip| {
        for col in strip * STRIP..n {
            for row in strip * STRIP..col.min((strip + 1) * STRIP) {
                let [above, below] = [whole.ptr_at(row, col), whole.ptr_at(col, row)].map(<*const f64>::cast_mut);
                // SAFETY: the matrix is borrowed for writing, and each pair of places belongs to one strip.
                unsafe {
                    *above += 0.5 * (*below - *above);
                    *below = *above;
                }
            }
        }
    });
}

/// Gives the d for which a[i][j] / (d[i] · d[j]) has a largest size near 1 in each row, by Ruiz's iteration.
fn units_of(a: &Matrix) -> Vec<f64> {
    let mut units = vec![1.0; a.rows];
    for _ in 0..SWEEPS {
        let peak = |column: &[f64]| column.iter().zip(&units).map(|(it, unit)| it.abs() / unit).fold(0.0, larger);
        let next = a.columns().zip(&units).map(|(column, unit)| peak(column).sqrt() * unit.sqrt());
        units = next.map(|unit| larger(f64::MIN_POSITIVE, unit)).collect();
    }
    units
}

/// Whether the entries were rounded to f32 on their way here, as those of a tensor's `toArray` were. Exact values,
/// such as small integers, fit f32 too, but leave its last bits empty.
fn was_single(a: &Matrix) -> bool {
    // The diagonal may have been shifted since.
    let off_diagonal = || a.values[1..].chunks(a.rows + 1).flat_map(|run| &run[..a.rows]);
    let fills_single = |value: &f64| (*value as f32).to_bits() & 0xf != 0;
    off_diagonal().all(|&value| f64::from(value as f32) == value) && a.values.iter().any(fills_single)
}

/// Gives the first gap that is too large in the units of its row and column, which a small diagonal does not show.
fn find_indefinite_gap(a: &Matrix, tolerance: f64) -> Option<(usize, usize)> {
    let units = units_of(a);
    let peaks = row_peaks(a);
    let cancelled = ROUNDING * largest(&peaks);
    let is_noise = |row: usize, col: usize, gap: f64| {
        gap <= ROUNDING * larger(peaks[row], peaks[col]) && peaks[row].min(peaks[col]) <= cancelled
    };
    find_gap(a, &|row, col, gap| gap <= tolerance * units[row] * units[col] || is_noise(row, col, gap))
}

/// Makes a matrix symmetric, if it is so but for rounding. The diagonal gives the units of one that `is_definite`.
pub fn symmetrise(a: &mut Matrix, precision: Precision, is_definite: bool) -> Result {
    if is_symmetric(a) {
        return Ok(());
    }
    let tolerance = if was_single(a) { Precision::Single } else { precision }.tolerance();
    let roots: Vec<f64> = a.diagonal(0, 0).iter().map(|value| value.abs().sqrt()).collect();
    let by_diagonal = find_gap(a, &|row, col, gap| gap <= tolerance * roots[row] * roots[col]);
    let gap = if is_definite { by_diagonal } else { by_diagonal.and_then(|_| find_indefinite_gap(a, tolerance)) };
    if let Some((row, col)) = gap {
        return Err(Failure::NotSymmetric { entry: a.entry(row, col), mirrored: a[(col, row)] });
    }
    average(a);
    Ok(())
}
