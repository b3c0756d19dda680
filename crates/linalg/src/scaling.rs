//! Scaling by powers of two, which rounds nothing. Scales are kept as exponents, since they may be past the range of f64.

use crate::failure::Result;
use crate::matrix::Matrix;
use crate::sharing::{by_stretches, listed, pass};
use crate::vector::{larger, largest};
use std::ops::RangeInclusive;

/// This is the exponent of zero. It is so low that no scale brings it into range.
pub const NO_EXPONENT: i32 = -(1 << 28);
/// Sums of squares neither overflow nor underflow when the largest entry has one of these exponents.
pub const NEAR_ONE: RangeInclusive<i32> = -2..=2;
/// Elimination squares nothing. This leaves its entries room to grow, and flushes as few small ones as can be.
pub const WIDE: RangeInclusive<i32> = -2..=900;
/// Rows or columns whose exponents differ by no more than this are in the same units, and are not scaled apart.
pub const SAME_UNITS: i32 = 4;
/// Beside a largest entry near 1, this is far below rounding error, and its square is still a normal number.
pub const NEGLIGIBLE: f64 = 1e-120;

/// Gives the e for which the size is at least 2^(e − 1) and under 2^e.
#[inline(always)]
pub fn exponent_of(value: f64) -> i32 {
    match (value.to_bits() >> 52) as i32 & 0x7ff {
        0 if value == 0.0 => NO_EXPONENT,
        0 => libm::frexp(value).1,
        biased => biased - 1022,
    }
}

#[inline(always)]
pub fn scaled(value: f64, exponent: i32) -> f64 {
    match exponent {
        -1022..=1023 => value * f64::from_bits(((exponent + 1023) as u64) << 52),
        _ => libm::scalbn(value, exponent),
    }
}

#[inline(never)]
pub fn scale(values: &mut [f64], exponent: i32) {
    if exponent != 0 {
        by_stretches(pass(values.len()), values, 1, &|_, values| {
            values.iter_mut().for_each(|value| *value = scaled(*value, exponent));
        });
    }
}

#[inline(never)]
pub fn unscaled(mut matrix: Matrix, exponent: i32) -> Result<Matrix> {
    scale(&mut matrix.values, -exponent);
    matrix.unless_overflowed()
}

#[inline(never)]
pub fn unscaled_list(values: Vec<f64>, exponent: i32) -> Result<Vec<f64>> {
    Ok(unscaled(Matrix::column(values), exponent)?.values)
}

fn shift_into(range: &RangeInclusive<i32>, exponent: i32) -> i32 {
    if exponent < NO_EXPONENT / 2 { 0 } else { exponent.clamp(*range.start(), *range.end()) - exponent }
}

/// Scales some values until the largest has an exponent in a range, or next to it, and gives the even exponent used.
#[inline(never)]
pub fn bring_into(range: RangeInclusive<i32>, values: &mut [f64]) -> i32 {
    let exponent = shift_into(&range, exponent_of(largest(values))) & !1;
    scale(values, exponent);
    exponent
}

/// Prepares the input of an iteration, whose squares must not underflow, and gives the exponent used.
#[inline(never)]
pub fn normalise(values: &mut [f64]) -> i32 {
    let exponent = bring_into(NEAR_ONE, values);
    by_stretches(pass(values.len()), values, 1, &|_, values| {
        values.iter_mut().for_each(|value| *value = if value.abs() < NEGLIGIBLE { 0.0 } else { *value });
    });
    exponent
}

#[inline(never)]
pub fn negated(exponents: &[i32]) -> Vec<i32> {
    exponents.iter().map(|exponent| -exponent).collect()
}

/// Gives how far the highest exponent is from the lowest, among those that are not of zero.
pub fn spread(exponents: impl IntoIterator<Item = i32>) -> i32 {
    let known = exponents.into_iter().filter(|&exponent| exponent > NO_EXPONENT / 2);
    let (low, high) = known.fold((-NO_EXPONENT, NO_EXPONENT), |(low, high), it| (low.min(it), high.max(it)));
    (high - low).max(0)
}

#[inline(never)]
pub fn spread_of_columns(a: &Matrix) -> i32 {
    spread(a.of_each_column(largest).map(exponent_of))
}

#[inline(never)]
pub fn row_peaks(a: &Matrix) -> Vec<f64> {
    let mut peaks = vec![0.0; a.rows];
    a.fold_columns(&mut peaks, |peaks, _, column| {
        peaks.iter_mut().zip(column).for_each(|(peak, value)| *peak = larger(*peak, value.abs()));
    });
    peaks
}

/// The scales of a matrix's rows and columns.
#[derive(Clone)]
pub struct Scaling {
    pub rows: Vec<i32>,
    pub cols: Vec<i32>,
}

impl Scaling {
    /// Takes the scales of the rows, and chooses those that then bring each column's largest entry into a range.
    #[inline(never)]
    pub fn of_columns(a: &Matrix, rows: Vec<i32>, range: RangeInclusive<i32>) -> Self {
        let is_level = rows.iter().all(|&exponent| exponent == 0);
        let peak = |column: &[f64]| match is_level {
            true => exponent_of(largest(column)),
            false => column.iter().zip(&rows).fold(NO_EXPONENT, |peak, (&it, row)| peak.max(exponent_of(it) + row)),
        };
        let peaks = listed(pass(a.values.len()), a.cols, |col| peak(a.col(col)).into());
        Self { cols: peaks.map(|peak| shift_into(&range, peak as i32)).collect(), rows }
    }

    /// Brings the largest entry of each row and then of each column near 1, unless all are in the same units already.
    pub fn equilibrating(a: &Matrix) -> Self {
        let peaks = row_peaks(a);
        let exponents = || peaks.iter().map(|&peak| exponent_of(peak));
        if spread(exponents()).max(spread_of_columns(a)) <= SAME_UNITS {
            let overall = shift_into(&(-100..=100), exponent_of(largest(&peaks)));
            return Self { rows: vec![0; a.rows], cols: vec![overall; a.cols] };
        }
        Self::of_columns(a, exponents().map(|exponent| shift_into(&(0..=0), exponent)).collect(), 0..=0)
    }

    /// Brings the diagonal near 1 and keeps symmetry, which is close to the best scaling for a definite matrix.
    #[inline(never)]
    pub fn of_diagonal(a: &Matrix) -> Self {
        let rows: Vec<i32> = (0..a.rows).map(|at| shift_into(&(0..=0), exponent_of(a[(at, at)])) >> 1).collect();
        Self { cols: rows.clone(), rows }
    }

    /// Gives the exponent that brings the largest entry near 1, once rows and columns have both been scaled by `units`.
    pub fn overall(a: &Matrix, units: &[i32]) -> i32 {
        let peaks = a
            .columns()
            .zip(units)
            .flat_map(|(column, col)| column.iter().zip(units).map(move |(&it, row)| exponent_of(it) + row + col));
        shift_into(&(0..=0), peaks.max().unwrap_or(NO_EXPONENT))
    }

    pub fn transposed(self) -> Self {
        Self { rows: self.cols, cols: self.rows }
    }

    pub fn apply(&self, a: &mut Matrix) {
        rescale(a, &self.rows, &self.cols);
    }

    /// Adds a scaling that comes after this one.
    #[inline(never)]
    pub fn compose(&mut self, later: &Self) {
        let own = self.rows.iter_mut().chain(&mut self.cols);
        own.zip(later.rows.iter().chain(&later.cols)).for_each(|(own, later)| *own += later);
    }
}

#[inline(never)]
pub fn rescale(a: &mut Matrix, rows: &[i32], cols: &[i32]) {
    let common = rows.first().filter(|&first| rows.iter().all(|row| row == first));
    a.change_columns(|col, column| match common {
        Some(row) => scale(column, row + cols[col]),
        None => column.iter_mut().zip(rows).for_each(|(it, row)| *it = scaled(*it, row + cols[col])),
    });
}
