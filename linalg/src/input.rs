//! An input that is known to be finite, and its scaling by a power of two, which rounds nothing.

use crate::call::{Failure, Result, copy, largest, scale};
use faer::{Mat, MatMut, MatRef};
use std::ops::RangeInclusive;

/// Sums of squares neither overflow nor underflow when the largest entry has one of these exponents.
pub const NEAR_ONE: RangeInclusive<i32> = -2..=2;
/// Elimination squares nothing. This leaves its entries room to grow, and flushes as few small ones as can be.
pub const WIDE: RangeInclusive<i32> = -2..=900;

pub struct Input<'a> {
    pub values: &'a mut [f64],
    rows: usize,
    cols: usize,
    largest: f64,
}

/// Scales some values until the largest has an exponent in a range. Gives the even exponent that undoes it.
pub fn bring_into(range: RangeInclusive<i32>, values: &mut [f64], largest: f64) -> i32 {
    let exponent = libm::frexp(largest).1;
    let excess = (exponent - exponent.clamp(*range.start(), *range.end())) & !1;
    scale(values, -excess);
    excess
}

impl<'a> Input<'a> {
    pub fn new(number: usize, values: &'a mut [f64], rows: usize, cols: usize) -> Result<Self> {
        let largest = largest(values);
        if largest.is_finite() {
            return Ok(Self { values, rows, cols, largest });
        }
        let at = values.iter().take_while(|value| value.is_finite()).count();
        Err(Failure::NotFinite([number, at / cols, at % cols]))
    }

    pub fn bring_into(&mut self, range: RangeInclusive<i32>) -> i32 {
        let exponent = bring_into(range, self.values, self.largest);
        self.largest = libm::scalbn(self.largest, -exponent);
        exponent
    }

    /// Prepares the input of an iteration, and gives the exponent that undoes the scaling. Entries far below rounding error
    /// become 0, since faer's iterations go wrong where their squares underflow.
    pub fn normalise(&mut self) -> i32 {
        let exponent = self.bring_into(NEAR_ONE);
        self.values.iter_mut().for_each(|value| *value = if value.abs() < 1e-120 { 0.0 } else { *value });
        exponent
    }

    pub fn view(&self) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice(self.values, self.rows, self.cols)
    }

    pub fn into_view(self) -> MatMut<'a, f64> {
        MatMut::from_row_major_slice_mut(self.values, self.rows, self.cols)
    }

    /// Gives a column-major copy, on which faer is fastest.
    pub fn by_columns(&self) -> Mat<f64> {
        by_columns(self.view())
    }

    /// Gives a column-major view, whose lower triangle is the mean of the two. They may differ by `tolerance` of the
    /// largest entry.
    pub fn into_symmetric(self, tolerance: f64) -> Result<MatMut<'a, f64>> {
        const SIDE: usize = 16;
        let (n, allowed) = (self.rows, tolerance * self.largest);
        for first in (0..n).step_by(SIDE) {
            for col in first..n {
                for row in first..col.min(first + SIDE) {
                    let gap = self.values[col * n + row] - self.values[row * n + col];
                    if gap == 0.0 {
                        continue;
                    }
                    if gap.abs() > allowed {
                        return Err(Failure::NotSymmetric([row, col]));
                    }
                    self.values[row * n + col] += 0.5 * gap;
                }
            }
        }
        Ok(self.into_view().transpose_mut())
    }
}

#[inline(never)]
pub fn zeros(rows: usize, cols: usize) -> Mat<f64> {
    Mat::zeros(rows, cols)
}

pub fn identity(rows: usize, cols: usize) -> Mat<f64> {
    let mut matrix = zeros(rows, cols);
    (0..rows.min(cols)).for_each(|at| matrix[(at, at)] = 1.0);
    matrix
}

pub fn by_columns(matrix: MatRef<f64>) -> Mat<f64> {
    let mut result = zeros(matrix.nrows(), matrix.ncols());
    copy(result.as_mut(), matrix);
    result
}

/// Sets what lies above the diagonal to 0.
#[inline(never)]
pub fn clear_above(mut matrix: MatMut<f64>) {
    for col in 1..matrix.ncols() {
        (0..col.min(matrix.nrows())).for_each(|row| matrix[(row, col)] = 0.0);
    }
}
