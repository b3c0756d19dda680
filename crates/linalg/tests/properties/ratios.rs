//! LAPACK's test ratios, by plain loops that share nothing with the routines.

use crate::matrices::build;
use tilemul_linalg::matrix::Matrix;

const EPS: f64 = f64::EPSILON / 2.0;

pub fn times(a: &Matrix, b: &Matrix) -> Matrix {
    let mut c = Matrix::zeros(a.rows, b.cols);
    for col in 0..b.cols {
        for (column, factor) in a.columns().zip(b.col(col)) {
            c.col_mut(col).iter_mut().zip(column).for_each(|(sum, value)| *sum += factor * value);
        }
    }
    c
}

pub fn minus(a: &Matrix, b: &Matrix) -> Matrix {
    assert_eq!((a.rows, a.cols), (b.rows, b.cols));
    build(a.rows, a.cols, |row, col| a[(row, col)] - b[(row, col)])
}

pub fn sizes(a: &Matrix) -> Matrix {
    build(a.rows, a.cols, |row, col| a[(row, col)].abs())
}

pub fn stretched(a: &Matrix, factors: &[f64]) -> Matrix {
    build(a.rows, factors.len(), |row, col| a[(row, col)] * factors[col])
}

/// This is the largest sum of the sizes in a column, or NaN if there is one.
pub fn norm(a: &Matrix) -> f64 {
    a.columns().map(|column| column.iter().map(|it| it.abs()).sum::<f64>().abs()).max_by(f64::total_cmp).unwrap_or(0.0)
}

/// A residual passes if it is under 30 · size · eps of its scale.
#[track_caller]
pub fn assert_small(residual: &Matrix, scale: f64, size: usize, label: &str) {
    let ratio = if norm(residual) == 0.0 { 0.0 } else { norm(residual) / scale / (size as f64 * EPS) };
    assert!(ratio < 30.0, "{label}: the ratio is {ratio:e}");
}

#[track_caller]
pub fn assert_orthonormal(q: &Matrix, label: &str) {
    assert_small(&minus(&times(&q.transposed(), q), &Matrix::identity(q.cols, q.cols)), 1.0, q.rows, label);
}

#[track_caller]
pub fn assert_near(actual: &Matrix, expected: &Matrix, tolerance: f64, label: &str) {
    let error = norm(&minus(actual, expected));
    assert!(error <= tolerance * norm(expected), "{label}: the error is {:e}", error / norm(expected));
}
