//! Estimates a condition number in the 1-norm from a few solves, by Hager's method with Higham's safeguard.

use faer::{MatMut, MatRef};

/// Overwrites right-hand sides with their solutions, for a matrix or, given `true`, for its transpose.
pub type Solver<'a> = &'a dyn Fn(MatMut<f64>, bool);

const MOST_STEPS: usize = 5;

/// Takes a column-major matrix. If `is_symmetric`, only its lower triangle is read.
#[inline(never)]
pub fn one_norm(a: MatRef<f64>, is_symmetric: bool) -> f64 {
    let mut sums = vec![0.0; a.ncols()];
    for col in 0..a.ncols() {
        let below = a.col(col).get(if is_symmetric { col } else { 0 }..);
        sums[col] += below.norm_l1();
        if is_symmetric {
            sums[col..].iter_mut().zip(below.iter()).skip(1).for_each(|(sum, value)| *sum += value.abs());
        }
    }
    crate::call::largest(&sums)
}

/// Gives a lower bound on the norm of the inverse, which is seldom out by a factor of 3.
pub fn inverse_norm(n: usize, solver: Solver) -> f64 {
    let solve = |x: &mut [f64], transposes| {
        solver(MatMut::from_column_major_slice_mut(x, n, 1), transposes);
        let norm: f64 = x.iter().map(|value| value.abs()).sum();
        if norm.is_nan() { f64::INFINITY } else { norm }
    };
    let alternating = |at: usize| (1.0 + at as f64 / n as f64) * if at.is_multiple_of(2) { 1.0 } else { -1.0 };
    let mut x: Vec<f64> = (0..n).map(alternating).collect();
    let (safeguard, mut estimate, mut last) = (solve(&mut x, false) / (1.5 * n as f64), 0.0, None);
    x.fill(1.0 / n as f64);
    for _ in 0..MOST_STEPS {
        let norm = solve(&mut x, false);
        if norm <= estimate {
            break;
        }
        estimate = norm;
        x.iter_mut().for_each(|value| *value = 1f64.copysign(*value));
        solve(&mut x, true);
        let steepest = (0..n).fold(0, |best, at| if x[at].abs() > x[best].abs() { at } else { best });
        if last.replace(steepest) == Some(steepest) {
            break;
        }
        x.fill(0.0);
        x[steepest] = 1.0;
    }
    safeguard.max(estimate)
}
