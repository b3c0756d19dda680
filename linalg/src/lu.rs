//! LU with partial pivoting, and determinants.

use crate::call::{Call, Failure, Result, largest, with_scratch};
use crate::input::{Input, WIDE, bring_into, by_columns, clear_above};
use faer::linalg::lu::partial_pivoting::factor::{lu_in_place, lu_in_place_scratch};
use faer::prelude::{Reborrow, default};
use faer::{Mat, MatMut, Par};

/// Up to this size, plain loops are faster than faer's. They also divide, which keeps small whole numbers exact.
pub const MOST_PLAIN: usize = 12;

pub struct Lu {
    /// L is below the diagonal, with its ones left out, and U is the rest.
    pub factors: Mat<f64>,
    pub permutation: Vec<usize>,
    swaps: usize,
}

impl Lu {
    /// Takes a column-major copy of a matrix. The factors of a singular one may hold NaN.
    pub fn of(mut factors: Mat<f64>) -> Self {
        let (m, n) = factors.shape();
        if m.max(n) <= MOST_PLAIN {
            return Self::by_elimination(factors);
        }
        let (mut permutation, mut inverse) = (vec![0; m], vec![0; m]);
        let swaps = with_scratch(lu_in_place_scratch::<usize, f64>(m, n, Par::Seq, default()), |stack| {
            lu_in_place(factors.as_mut(), &mut permutation, &mut inverse, Par::Seq, stack, default())
                .0
                .transposition_count
        });
        Self { factors, permutation, swaps }
    }

    /// Takes any matrix. faer multiplies by the reciprocal of each pivot, so a zero or subnormal one spoils the rest.
    fn of_any(a: &Input) -> Self {
        let lu = Self::of(a.by_columns());
        let is_sound = (0..lu.factors.ncols()).all(|col| largest(lu.factors.col_as_slice(col)).is_finite());
        if is_sound { lu } else { Self::by_elimination(a.by_columns()) }
    }

    fn by_elimination(mut factors: Mat<f64>) -> Self {
        let (m, n) = factors.shape();
        let (mut permutation, mut swaps, mut multipliers) = ((0..m).collect::<Vec<_>>(), 0, vec![0.0; m]);
        for step in 0..m.min(n) {
            let column = factors.col_as_slice(step);
            let best =
                (step..m).fold(step, |best, row| if column[row].abs() > column[best].abs() { row } else { best });
            if column[best] == 0.0 {
                continue;
            }
            permutation.swap(step, best);
            swaps += usize::from(best != step);
            (0..n).for_each(|col| factors.col_as_slice_mut(col).swap(step, best));
            let (pivot, below) = factors.col_as_slice_mut(step)[step..].split_at_mut(1);
            below.iter_mut().for_each(|value| *value /= pivot[0]);
            multipliers[step + 1..].copy_from_slice(below);
            for col in step + 1..n {
                let (top, below) = factors.col_as_slice_mut(col)[step..].split_at_mut(1);
                below.iter_mut().zip(&multipliers[step + 1..]).for_each(|(value, factor)| *value -= factor * top[0]);
            }
        }
        Self { factors, permutation, swaps }
    }

    /// Puts the rows of `b` in the order of the factors', or back again.
    pub fn permute(&self, mut b: MatMut<f64>, is_undone: bool) {
        let mut original = Vec::with_capacity(b.nrows());
        for col in 0..b.ncols() {
            original.clear();
            original.extend(b.rb().col(col).iter());
            for (row, &source) in self.permutation.iter().enumerate() {
                let (to, from) = if is_undone { (source, row) } else { (row, source) };
                b[(to, col)] = original[from];
            }
        }
    }
}

pub fn lu(mut call: Call) -> Result {
    let (mut a, size) = (call.first()?, call.m.min(call.n));
    let exponent = a.bring_into(WIDE);
    let Lu { mut factors, permutation, .. } = Lu::of_any(&a);
    let mut lower = by_columns(factors.subcols(0, size));
    clear_above(lower.as_mut());
    (0..size).for_each(|at| lower[(at, at)] = 1.0);
    clear_above(factors.as_mut().transpose_mut());
    call.put(lower.as_ref(), 0)?;
    call.put(factors.subrows(0, size), exponent)?;
    call.put_list(&permutation.iter().map(|&row| row as f64).collect::<Vec<_>>(), 0)
}

/// Gives a fraction and the power of two that it is multiplied by, so that no partial product leaves the range.
fn determinant(call: &mut Call) -> Result<(f64, i32)> {
    let (a, n) = (call.first()?, call.n);
    let mut exponent: i32 = a.values.chunks_mut(n.max(1)).map(|row| bring_into(WIDE, row, largest(row))).sum();
    let mut lu = Lu::of(a.by_columns());
    match (0..n).map(|at| lu.factors[(at, at)]).find(|pivot| !pivot.is_normal()) {
        Some(0.0) => return Ok((0.0, 0)),
        Some(_) => lu = Lu::by_elimination(a.by_columns()),
        None => {}
    }
    let Lu { factors, swaps, .. } = lu;
    let mut fraction = if swaps.is_multiple_of(2) { 1.0 } else { -1.0 };
    for at in 0..n {
        let (pivot, pivot_exponent) = libm::frexp(factors[(at, at)]);
        let (product, product_exponent) = libm::frexp(fraction * pivot);
        (fraction, exponent) = (product, exponent + pivot_exponent + product_exponent);
    }
    if fraction.is_finite() { Ok((fraction + 0.0, exponent)) } else { Err(Failure::Overflow) }
}

pub fn det(mut call: Call) -> Result {
    let (fraction, exponent) = determinant(&mut call)?;
    call.put_list(&[fraction], exponent)
}

pub fn slogdet(mut call: Call) -> Result {
    let (fraction, exponent) = determinant(&mut call)?;
    let sign = if fraction == 0.0 { 0.0 } else { fraction.signum() };
    // Where the determinant is in range its own logarithm is taken, which keeps the digits of one near 1.
    let rest = exponent - exponent.clamp(-1000, 1000);
    let log = libm::scalbn(fraction.abs(), exponent - rest).ln() + f64::from(rest) * std::f64::consts::LN_2;
    call.outputs.copy_from_slice(&[sign, log]);
    Ok(())
}
