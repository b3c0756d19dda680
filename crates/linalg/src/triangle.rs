//! Solves with a triangle of a square matrix.

use crate::matrix::{col_of, col_of_mut};
use crate::vector::{add_scaled, dot};
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_unit_lower_triangular_in_place};
use faer::{MatMut, MatRef, Par};

/// Up to this size, plain loops are faster than faer's. They also divide, which keeps small whole numbers exact.
pub const MOST_PLAIN: usize = 12;

#[derive(Clone, Copy)]
pub struct Triangle<'a> {
    matrix: MatRef<'a, f64>,
    is_upper: bool,
    /// Whether the diagonal is taken to be ones.
    is_unit: bool,
}

impl<'a> Triangle<'a> {
    pub fn upper(matrix: MatRef<'a, f64>) -> Self {
        Self { matrix, is_upper: true, is_unit: false }
    }

    pub fn lower(matrix: MatRef<'a, f64>) -> Self {
        Self { matrix, is_upper: false, is_unit: false }
    }

    pub fn unit_lower(matrix: MatRef<'a, f64>) -> Self {
        Self { matrix, is_upper: false, is_unit: true }
    }

    /// Overwrites right-hand sides with their solutions. Both matrices must be column-major.
    #[inline(never)]
    pub fn solve(self, mut b: MatMut<f64>, transposes: bool) {
        if b.ncols() == 1 || b.nrows().max(b.ncols()) <= MOST_PLAIN {
            return (0..b.ncols()).for_each(|col| self.substitute(col_of_mut(&mut b, col), transposes));
        }
        let matrix = if transposes { self.matrix.transpose() } else { self.matrix };
        // An upper triangle, read backwards, is a lower one.
        let is_lower = self.is_upper == transposes;
        let lower = if is_lower { matrix } else { matrix.reverse_rows_and_cols() };
        let b = if is_lower { b } else { b.reverse_rows_mut() };
        if self.is_unit {
            solve_unit_lower_triangular_in_place(lower, b, Par::Seq);
        } else {
            solve_lower_triangular_in_place(lower, b, Par::Seq);
        }
    }

    fn substitute(self, x: &mut [f64], transposes: bool) {
        let n = x.len();
        for step in 0..n {
            let at = if self.is_upper == transposes { step } else { n - 1 - step };
            let column = col_of(self.matrix, at);
            let others = if self.is_upper { 0..at } else { at + 1..n };
            let known = if transposes { dot(&column[others.clone()], &x[others.clone()]) } else { 0.0 };
            let solved = (x[at] - known) / if self.is_unit { 1.0 } else { column[at] };
            x[at] = solved;
            if !transposes {
                add_scaled(&mut x[others.clone()], -solved, &column[others]);
            }
        }
    }
}
