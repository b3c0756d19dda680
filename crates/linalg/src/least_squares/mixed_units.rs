//! Least squares where the rows or the columns are in very different units.
//!
//! The scaled matrix gives the rank, a basis among the columns, and how the others depend on that. The basis is fitted
//! with the rows' own weights, and that fit is then shared out among all columns with the least norm in their own units.

use super::{LeastSquares, rank_of};
use crate::failure::Result;
use crate::matching::by_matching;
use crate::matrix::{Matrix, inverse_of};
use crate::pivoted_qr::PivotedQr;
use crate::qr::Householder;
use crate::scaling::{NO_EXPONENT, Scaling, exponent_of, negated, normalise, rescale, row_peaks, spread};
use crate::svd::{Svd, Vectors};
use crate::vector::{add_scaled, largest, length};

/// Rows whose exponents differ by no more than this cost too few digits to be worth scaling.
const LEVEL_ROWS: i32 = 10;
/// A column may join the basis if it is at least this independent of it, beside the one that is most so.
const LEAST_INDEPENDENCE: f64 = 1e-3;

/// Scales the heavy rows down to the level of the others, and then each column to about 1. Where rows are plentiful, no
/// light one is lifted, since it may be all rounding error.
fn levelled(a: &Matrix, scaling: Scaling) -> Scaling {
    let Scaling { mut rows, cols } = scaling;
    let mut peaks = vec![NO_EXPONENT; a.rows];
    for (column, scale) in a.columns().zip(cols) {
        peaks.iter_mut().zip(column).for_each(|(peak, &value)| *peak = (exponent_of(value) + scale).max(*peak));
    }
    let mut used: Vec<i32> = peaks.iter().zip(&rows).map(|(peak, scale)| peak + scale).collect();
    used.retain(|&peak| peak > NO_EXPONENT / 2);
    if !used.is_empty() {
        let place = used.len().saturating_sub(a.cols).min(used.len() / 2);
        let level = *used.select_nth_unstable(place).1;
        rows.iter_mut().zip(peaks).for_each(|(scale, peak)| *scale = (level - peak).min(*scale));
    }
    Scaling::of_columns(a, rows, 0..=0)
}

/// Takes a matrix whose columns have been scaled by `scales`. Gives a further scaling, if some rows are much heavier than
/// others.
pub fn levelling(a: &Matrix, scales: &[i32]) -> Option<Scaling> {
    let with = |scaling: &Scaling| {
        let mut scaled = a.clone();
        scaling.apply(&mut scaled);
        scaled
    };
    // The units may be the columns' or the rows'. A start from the wrong side leaves the entries smaller.
    let starts = [vec![0; a.cols], negated(scales)].map(|cols| levelled(a, Scaling { rows: vec![0; a.rows], cols }));
    let [of_columns, of_rows] = starts.each_ref().map(|Scaling { rows, cols }| {
        let gain = |(column, col): (&[f64], &i32)| -> i64 {
            column.iter().zip(rows).filter(|(value, _)| **value != 0.0).map(|(_, row)| i64::from(row + col)).sum()
        };
        a.columns().zip(cols).map(gain).sum::<i64>()
    });
    let mut scaling = starts[usize::from(of_rows > of_columns)].clone();
    scaling.compose(&match a.rows < a.cols {
        true => by_matching(&with(&scaling).into_transposed()).scaling.transposed(),
        false => by_matching(&with(&scaling)).scaling,
    });
    let scaling = levelled(a, scaling);
    let used = scaling.rows.iter().zip(row_peaks(a)).filter(|&(_, peak)| peak > 0.0);
    (spread(used.map(|(&scale, _)| scale)) > LEVEL_ROWS).then_some(scaling)
}

/// Orders the columns so that a basis comes first. It favours those that are large in the user's units, as the solution of
/// least norm does, so the others need no large weights.
fn basis_first(row_space: Matrix, scales: &[i32]) -> Vec<usize> {
    let choose = |peaks: &[f64], cols: &[usize]| {
        let least = LEAST_INDEPENDENCE * largest(peaks);
        let eligible = (0..peaks.len()).filter(|&at| peaks[at] >= least);
        eligible.max_by_key(|&at| exponent_of(peaks[at]) - scales[cols[at]]).unwrap_or(0)
    };
    PivotedQr::choosing(row_space, &choose).cols
}

/// Gives the transpose of the W with A = basis · W, where the basis is the first `rank` columns of A.
fn dependence(a: &Matrix, rank: usize, rcond: f64) -> Matrix {
    let qr = Householder::of(a.resized(a.rows, rank));
    let mut others = qr.q().project(Matrix::copy_of(a.view().get(.., rank..)));
    let lengths: Vec<f64> = a.columns().map(length).collect();
    let mut weights = Matrix::identity(a.cols, rank);
    for col in rank..a.cols {
        let rest = others.col_mut(col - rank);
        let mut terms = lengths[col];
        for at in (0..rank).rev() {
            // A weight that is rounding error here could be the largest of all in the user's units.
            if rest[at].abs() > rcond * terms {
                let weight = rest[at] / qr.r[(at, at)];
                add_scaled(&mut rest[..at], -weight, qr.r.col(at));
                terms += weight.abs() * lengths[at];
                weights[(col, at)] = weight;
            }
        }
    }
    weights
}

/// Takes the matrix after `scaling`. Gives a solution, and the scales of its rows.
pub fn solve(mut a: Matrix, scaling: Scaling, b: Option<&Matrix>, rcond: f64) -> Result<(LeastSquares, Vec<i32>)> {
    let n = a.cols;
    normalise(&mut a.values);
    let Svd { s, v, .. } = Svd::of(&a, Vectors::Thin)?;
    let rank = rank_of(&s, rcond);
    let order = match rank < n {
        true => basis_first(Matrix::copy_of(v.view().subcols(0, rank).transpose()), &scaling.cols),
        false => (0..n).collect(),
    };
    drop(v);
    a = a.pick_cols(&order);
    let weights = (rank < n).then(|| dependence(&a, rank, rcond));

    // The rows get their weights back, with the heaviest near 1.
    let lowest = scaling.rows.iter().copied().min().unwrap_or(0);
    a = a.resized(a.rows, rank);
    rescale(&mut a, &negated(&scaling.rows), &vec![lowest; rank]);
    let mut x = PivotedQr::of_weighted(a, rcond).solve(b);
    let of_x: Vec<i32> = order.iter().map(|&col| scaling.cols[col] + lowest).collect();
    let Some(mut weights) = weights else { return Ok((LeastSquares { x, rank }, of_x)) };

    // W times the solution must be that fit. Each of those equations may be scaled freely.
    let of_weights = Scaling::of_columns(&weights, negated(&of_x), 0..=0);
    of_weights.apply(&mut weights);
    let common = of_weights.cols.iter().sum::<i32>() / rank.max(1) as i32;
    let cols = vec![-common; x.cols];
    rescale(&mut x, &of_weights.cols, &cols);
    x = PivotedQr::of(weights).solve_transposed(x);
    Ok((LeastSquares { x: x.pick_rows(&inverse_of(&order)), rank }, vec![common; n]))
}
