//! Square systems, inverses and determinants. As in LAPACK's expert drivers, a matrix is equilibrated, factored and
//! judged, and its solutions are refined.

mod determinant;
mod factors;
mod general;
pub(crate) mod refinement;

use crate::failure::{Entry, Failure, Result};
use crate::matrix::Matrix;
pub use determinant::Determinant;
pub use factors::Factors;

/// Gives an entry that keeps a matrix from being a triangle.
fn outside_triangle(a: &Matrix, is_upper: bool) -> Option<Entry> {
    (0..a.cols).find_map(|col| {
        let mut outside = if is_upper { col + 1..a.rows } else { 0..col };
        outside.find(|&row| a[(row, col)] != 0.0).map(|row| a.entry(row, col))
    })
}

/// Says of a triangle whether it is an upper one.
pub(crate) fn triangle_of(a: &Matrix) -> Option<bool> {
    [true, false].into_iter().find(|&is_upper| outside_triangle(a, is_upper).is_none())
}

fn check_condition(condition: f64) -> Result {
    if condition * f64::EPSILON <= 1.0 { Ok(()) } else { Err(Failure::Singular { condition }) }
}

pub fn solve(a: Matrix, b: Matrix) -> Result<Matrix> {
    Factors::general(a)?.solve(b)
}

pub fn inverse(a: Matrix) -> Result<Matrix> {
    Factors::general(a)?.inverse()
}
