//! Least squares and pseudo-inverses. By default the rank is decided in units that suit the matrix, and the solution
//! still has the least residual and norm in the user's.

mod mixed_units;

use crate::condition::condition;
use crate::failure::Result;
use crate::matrix::Matrix;
use crate::product::{add_product, product};
use crate::qr::Householder;
use crate::scaling::{SAME_UNITS, Scaling, WIDE, negated, normalise, rescale, scaled, spread_of_columns};
use crate::svd::{Svd, Vectors};
use crate::triangle::Triangle;
use crate::vector::{add_scaled, length};
use mixed_units::levelling;

/// Up to this condition number, QR is accurate enough however the rows are weighted.
const WELL_CONDITIONED: f64 = 1e4;

pub struct LeastSquares {
    pub x: Matrix,
    pub rank: usize,
}

/// Gives the share of the largest singular value up to which rounding may explain one. NumPy's is eps · max(m, n), which
/// for a million rows would take a second of timestamps for a constant.
fn default_rcond(a: &Matrix) -> f64 {
    let long = a.rows.max(a.cols) as f64;
    f64::EPSILON * (4.0 + long.min(a.rows.min(a.cols) as f64 + 8.0 * long.sqrt()))
}

fn rank_of(values: &[f64], rcond: f64) -> usize {
    values.iter().take_while(|&&value| value > rcond * values[0]).count()
}

/// Solves by QR, which is several times faster than by the SVD, if a tall matrix is far from losing rank. It also
/// gives the condition number.
fn by_qr(a: &Matrix, b: &Matrix, rcond: f64) -> Option<(LeastSquares, f64)> {
    if a.rows < a.cols {
        return None;
    }
    let qr = Householder::of(a.clone());
    let solver = |b: &Matrix, transposes| {
        let mut x = b.clone();
        Triangle::upper(qr.r.view()).solve(x.view_mut(), transposes);
        x
    };
    let condition = condition(&qr.r, &solver);
    // The condition number in the 2-norm may be n times that in the 1-norm, of which this is only an estimate.
    let has_full_rank = 10.0 * a.cols as f64 * condition * rcond.max(f64::EPSILON) < 1.0;
    let fit = |b: Matrix| {
        let mut x = qr.q().project(b);
        Triangle::upper(qr.r.view()).solve(x.view_mut(), false);
        x
    };
    has_full_rank.then(|| {
        let mut x = fit(b.clone());
        // The reflections spread the rounding of b's large entries over its small ones, and this takes that off again.
        let mut residuals = b.clone();
        add_product(residuals.view_mut(), -1.0, a.view(), x.view());
        add_scaled(&mut x.values, 1.0, &fit(residuals).values);
        (LeastSquares { x, rank: a.cols }, condition)
    })
}

fn by_svd(a: Matrix, b: Option<&Matrix>, rcond: f64) -> Result<LeastSquares> {
    let Svd { u, s, mut v } = Svd::of(&a, Vectors::Thin)?;
    drop(a);
    let rank = rank_of(&s, rcond);
    (0..rank).for_each(|col| v.col_mut(col).iter_mut().for_each(|entry| *entry /= s[col]));
    let left = u.view().subcols(0, rank).transpose();
    let right = v.view().subcols(0, rank);
    let x = b.map_or_else(|| product(right, left), |b| product(right, product(left, b.view()).view()));
    Ok(LeastSquares { x, rank })
}

/// Gives a solution, and the scales of its rows.
fn solve(mut a: Matrix, b: Option<&Matrix>, rcond: Option<f64>) -> Result<(LeastSquares, Vec<i32>)> {
    let tolerance = rcond.unwrap_or_else(|| default_rcond(&a));
    let is_mixed = rcond.is_none() && spread_of_columns(&a) > SAME_UNITS;
    let mut scaling = Scaling::of_columns(&a, vec![0; a.rows], 0..=0);
    if is_mixed {
        scaling.apply(&mut a);
    } else {
        scaling.cols.fill(normalise(&mut a.values));
    }
    let quick = b.and_then(|b| by_qr(&a, b, tolerance));
    let is_sure = rcond.is_some() || quick.as_ref().is_some_and(|&(_, condition)| condition <= WELL_CONDITIONED);
    match (quick, if is_sure { None } else { levelling(&a, &scaling.cols) }) {
        (Some((solved, _)), None) => return Ok((solved, scaling.cols)),
        (None, None) if !is_mixed => return Ok((by_svd(a, b, tolerance)?, scaling.cols)),
        (None, None) => {}
        (_, Some(levelling)) => {
            levelling.apply(&mut a);
            scaling.compose(&levelling);
        }
    }
    mixed_units::solve(a, scaling, b, tolerance)
}

/// Gives A⁺ B, or with no B the pseudo-inverse itself. Singular values up to `rcond` times the largest count as 0.
pub fn least_squares(a: Matrix, mut b: Option<Matrix>, rcond: Option<f64>) -> Result<LeastSquares> {
    let mut of_b = vec![0; a.rows];
    if let Some(b) = &mut b {
        let scaling = Scaling::of_columns(b, of_b, WIDE);
        scaling.apply(b);
        of_b = scaling.cols;
    }
    let (LeastSquares { mut x, rank }, of_x) = solve(a, b.as_ref(), rcond)?;
    rescale(&mut x, &of_x, &negated(&of_b));
    Ok(LeastSquares { x: x.unless_overflowed()?, rank })
}

/// Gives the rank that `least_squares` finds.
pub fn rank(a: Matrix, rcond: Option<f64>) -> Result<usize> {
    let b = Matrix::zeros(a.rows, 1);
    Ok(least_squares(a, Some(b), rcond)?.rank)
}

/// Gives ‖A x − b‖ for each column. No term overflows on the way.
pub fn residual_norms(mut a: Matrix, x: &Matrix, mut b: Matrix) -> Result<Vec<f64>> {
    let of_a = Scaling::of_columns(&a, vec![0; a.rows], 0..=0);
    of_a.apply(&mut a);
    let mut of_x = Scaling::of_columns(x, negated(&of_a.cols), i32::MIN..=900);
    let of_b = Scaling::of_columns(&b, of_a.rows, i32::MIN..=900);
    of_x.cols.iter_mut().zip(of_b.cols).for_each(|(own, other)| *own = other.min(*own));
    let mut x = x.clone();
    of_x.apply(&mut x);
    rescale(&mut b, &of_b.rows, &of_x.cols);
    add_product(b.view_mut(), -1.0, a.view(), x.view());
    let norm = |(col, exponent): (usize, &i32)| {
        let own = normalise(b.col_mut(col));
        scaled(length(b.col(col)), -own - exponent)
    };
    Ok(Matrix::column(of_x.cols.iter().enumerate().map(norm).collect()).unless_overflowed()?.values)
}
