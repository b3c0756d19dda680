//! Square systems and inverses.

use crate::call::{Call, Failure, Result};
use crate::condition::{Solver, inverse_norm, one_norm};
use crate::input::{Input, NEAR_ONE, WIDE, identity};
use crate::lu::{Lu, MOST_PLAIN};
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_unit_lower_triangular_in_place};
use faer::prelude::Reborrow;
use faer::{MatMut, MatRef, Par};

/// These are values of `choice`. Any other is for a general matrix.
const POSITIVE_DEFINITE: u32 = 1;
const LOWER: u32 = 2;
const UPPER: u32 = 3;

const INVERSE_BLOCK: usize = 96;

#[derive(Clone, Copy)]
pub struct Triangle<'a> {
    pub matrix: MatRef<'a, f64>,
    pub is_upper: bool,
    /// Whether the diagonal is taken to be ones.
    pub is_unit: bool,
}

impl Triangle<'_> {
    #[inline(never)]
    pub fn solve(self, b: MatMut<f64>, transposes: bool) {
        let matrix = if transposes { self.matrix.transpose() } else { self.matrix };
        // An upper triangle, read backwards, is a lower one.
        let (lower, mut b) = if self.is_upper == transposes {
            (matrix, b)
        } else {
            (matrix.reverse_rows_and_cols(), b.reverse_rows_mut())
        };
        if b.nrows().max(b.ncols()) <= MOST_PLAIN {
            for (col, row) in (0..b.ncols()).flat_map(|col| (0..lower.nrows()).map(move |row| (col, row))) {
                let rest = (0..row).fold(b[(row, col)], |rest, at| rest - lower[(row, at)] * b[(at, col)]);
                b[(row, col)] = if self.is_unit { rest } else { rest / lower[(row, row)] };
            }
        } else if self.is_unit {
            solve_unit_lower_triangular_in_place(lower, b, Par::Seq);
        } else {
            solve_lower_triangular_in_place(lower, b, Par::Seq);
        }
    }
}

fn solve_by_lu(lu: &Lu, mut b: MatMut<f64>, transposes: bool) {
    let [lower, upper] =
        [false, true].map(|is_upper| Triangle { matrix: lu.factors.as_ref(), is_upper, is_unit: !is_upper });
    if transposes {
        upper.solve(b.as_mut(), true);
        lower.solve(b.as_mut(), true);
        lu.permute(b, true);
    } else {
        lu.permute(b.as_mut(), false);
        lower.solve(b.as_mut(), false);
        upper.solve(b, false);
    }
}

fn check_condition(n: usize, norm: f64, solver: Solver) -> Result {
    let condition = if n == 0 { 1.0 } else { norm * inverse_norm(n, solver) };
    match condition {
        _ if condition * f64::EPSILON <= 1.0 => Ok(()),
        _ if condition.is_nan() => Err(Failure::Singular(f64::INFINITY)),
        _ => Err(Failure::Singular(condition)),
    }
}

fn regular_lu(a: &Input) -> Result<Lu> {
    let columns = a.by_columns();
    let norm = one_norm(columns.as_ref(), false);
    let lu = Lu::of(columns);
    check_condition(lu.permutation.len(), norm, &|b, transposes| solve_by_lu(&lu, b, transposes))?;
    Ok(lu)
}

/// b has `k` columns, and `tolerance` is for symmetry.
pub fn solve(mut call: Call) -> Result {
    let (mut a, mut b, n) = (call.first()?, call.second()?, call.n);
    let exponent = b.bring_into(WIDE) - a.bring_into(NEAR_ONE);
    let mut x = b.by_columns();
    match call.choice {
        POSITIVE_DEFINITE => {
            let mut lower = a.into_symmetric(call.tolerance)?;
            let norm = one_norm(lower.rb(), true);
            crate::cholesky::factor(lower.as_mut())?;
            let factor = Triangle { matrix: lower.rb(), is_upper: false, is_unit: false };
            let solver = |mut b: MatMut<f64>, _| [false, true].into_iter().for_each(|it| factor.solve(b.as_mut(), it));
            check_condition(n, norm, &solver)?;
            solver(x.as_mut(), false);
        }
        LOWER | UPPER => {
            let triangle = Triangle { matrix: a.view(), is_upper: call.choice == UPPER, is_unit: false };
            for row in 0..n {
                let mut outside = if triangle.is_upper { 0..row } else { row + 1..n };
                if let Some(col) = outside.find(|&col| triangle.matrix[(row, col)] != 0.0) {
                    return Err(Failure::NotTriangular([row, col]));
                }
            }
            check_condition(n, one_norm(a.view(), false), &|b, transposes| triangle.solve(b, transposes))?;
            triangle.solve(x.as_mut(), false);
        }
        _ => solve_by_lu(&regular_lu(&a)?, x.as_mut(), false),
    }
    call.put(x.as_ref(), exponent)
}

pub fn inverse(mut call: Call) -> Result {
    let (mut a, n) = (call.first()?, call.n);
    let exponent = a.bring_into(NEAR_ONE);
    let lu = regular_lu(&a)?;
    let (mut x, mut inverse) = (identity(n, n), a.into_view());
    // The inverse of L is a triangle too, so each block of its columns needs only the rows from its diagonal on.
    for first in (0..n).step_by(INVERSE_BLOCK) {
        let lower = Triangle { matrix: lu.factors.get(first.., first..), is_upper: false, is_unit: true };
        lower.solve(x.get_mut(first.., first..n.min(first + INVERSE_BLOCK)), false);
    }
    Triangle { matrix: lu.factors.as_ref(), is_upper: true, is_unit: false }.solve(x.as_mut(), false);
    for row in 0..n {
        lu.permutation.iter().enumerate().for_each(|(col, &place)| inverse[(row, place)] = x[(row, col)]);
    }
    call.put(inverse.rb(), -exponent)
}
