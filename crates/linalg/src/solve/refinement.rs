//! Iterative refinement in working precision. It makes each equation hold to the rounding of its own terms, where
//! elimination alone answers only for the norm.

use crate::check::probe;
use crate::condition::Solver;
use crate::matrix::Matrix;
use crate::product::{add_image, add_product};
use crate::vector::{add_scaled, are_finite, larger, largest};

const MOST_STEPS: usize = 5;

/// Gives weights for the columns in which each counts alike. One mixture is judged in n² steps however many there are.
pub fn mixture_of(x: &Matrix) -> Vec<f64> {
    probe(x.cols).iter().zip(x.of_each_column(largest)).map(|(weight, peak)| weight / larger(1e-300, peak)).collect()
}

pub fn worst_ratio(residuals: &[f64], sizes: &[f64]) -> f64 {
    residuals.iter().zip(sizes).map(|(residual, size)| residual.abs() / size).fold(0.0, larger)
}

/// A residual's own rounding is about this large.
pub fn allowed_error(size: usize) -> f64 {
    (4.0 + (size as f64).sqrt()) * f64::EPSILON
}

fn backward_error(a: &Matrix, b: &Matrix, x: &Matrix) -> f64 {
    if !are_finite(&x.values) {
        return f64::INFINITY;
    }
    let weights = mixture_of(x);
    let mut lists = Matrix::zeros(a.rows, 4);
    let [solution, residuals, solution_sizes, sizes] = lists.four_cols_mut();
    add_image(solution, 1.0, x.view(), &weights);
    add_image(residuals, 1.0, b.view(), &weights);
    add_image(residuals, -1.0, a.view(), solution);
    x.add_sizes_times(solution_sizes, &weights);
    b.add_sizes_times(sizes, &weights);
    a.add_sizes_times(sizes, solution_sizes);
    worst_ratio(residuals, sizes)
}

pub struct Refined {
    pub x: Matrix,
    /// This is the largest residual of an equation, as a share of the sizes of its terms.
    pub error: f64,
}

pub fn refine(a: &Matrix, b: &Matrix, mut x: Matrix, solver: Solver) -> Refined {
    let mut earlier = f64::INFINITY;
    let mut error = backward_error(a, b, &x);
    for _ in 0..MOST_STEPS {
        if error <= allowed_error(a.rows) || error > earlier / 2.0 {
            break;
        }
        earlier = error;
        let mut residuals = b.clone();
        add_product(residuals.view_mut(), -1.0, a.view(), x.view());
        add_scaled(&mut x.values, 1.0, &solver(&residuals, false).values);
        error = backward_error(a, b, &x);
    }
    Refined { x, error }
}
