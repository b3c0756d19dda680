//! Estimates of how far a matrix is from singular.

use crate::lu::Lu;
use crate::matrix::Matrix;
use crate::vector::{are_finite, dot_of_sizes, larger, largest, multiply_by, place_of_largest, sum_of_sizes};

/// Gives the solutions for a matrix or, given `true`, for its transpose.
pub type Solver<'a> = &'a dyn Fn(&Matrix, bool) -> Matrix;

const MOST_STEPS: usize = 5;
const POWER_STEPS: usize = 8;

/// Estimates the condition number in the 1-norm from a few solves, by Hager's method with Higham's safeguard. It is a
/// lower bound, and seldom out by a factor of 3.
pub fn condition(a: &Matrix, solver: Solver) -> f64 {
    let n = a.cols;
    if n == 0 {
        return 1.0;
    }
    let alternating = |at: usize| (1.0 + at as f64 / n as f64) * if at.is_multiple_of(2) { 1.0 } else { -1.0 };
    let mut x = Matrix::column((0..n).map(alternating).collect());
    let safeguard = sum_of_sizes(&solver(&x, false).values) / (1.5 * n as f64);
    if !safeguard.is_finite() {
        return f64::INFINITY;
    }
    let mut estimate = 0.0;
    let mut last = None;
    x.values.fill(1.0 / n as f64);
    for _ in 0..MOST_STEPS {
        x = solver(&x, false);
        let norm = sum_of_sizes(&x.values);
        if !norm.is_finite() {
            return f64::INFINITY;
        }
        if norm <= estimate {
            break;
        }
        estimate = norm;
        x.values.iter_mut().for_each(|value| *value = 1f64.copysign(*value));
        let steepest = place_of_largest(&solver(&x, true).values);
        if last.replace(steepest) == Some(steepest) {
            break;
        }
        x.values.fill(0.0);
        x.values[steepest] = 1.0;
    }
    a.one_norm() * safeguard.max(estimate)
}

/// Bounds the condition number from above in the time of one solve, as if no terms of the substitutions cancelled. That
/// is close only for a small matrix. It is NaN or infinite after a zero pivot.
pub fn condition_bound(a: &Matrix, lu: &Lu) -> f64 {
    let mut sums = vec![0.0; a.cols];
    for (col, column) in lu.factors.columns().enumerate() {
        sums[col] = (1.0 + dot_of_sizes(&column[..col], &sums)) / column[col].abs();
    }
    for col in (0..a.cols).rev() {
        sums[col] += dot_of_sizes(&lu.factors.col(col)[col + 1..], &sums[col + 1..]);
    }
    a.one_norm() * sum_of_sizes(&sums)
}

/// Bounds from above the least condition number that any scaling of the rows and columns gives. By Bauer's theorem that
/// is the spectral radius of |A⁻¹| |A|. The factors stand in for A, so that their own rounding counts too. It takes n³
/// steps.
pub fn condition_in_best_units(lu: &Lu) -> f64 {
    let inverse = lu.inverse();
    let mut x = vec![1.0; inverse.rows];
    let mut bound = f64::INFINITY;
    for _ in 0..POWER_STEPS {
        let image = inverse.sizes_times(&lu.sizes_times(&x));
        if !are_finite(&image) {
            break;
        }
        bound = bound.min(image.iter().zip(&x).map(|(image, x)| image / x).fold(0.0, larger));
        x = image;
        let peak = largest(&x);
        multiply_by(&mut x, peak.recip());
    }
    bound
}
