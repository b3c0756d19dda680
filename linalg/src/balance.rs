//! Balances a matrix by a diagonal similarity of powers of two. That rounds nothing and keeps the eigenvalues, but can
//! shrink the norm, on which their error depends, by many orders of magnitude.

use faer::MatMut;
use libm::{frexp, scalbn};

/// A long chain of entries settles slowly, and a matrix that is partly balanced is still similar.
const MAX_SWEEPS: usize = 100;
/// A step must shrink its row and column to this share of their size, so that the sweeps end.
const WORTHWHILE: f64 = 0.95;

/// Makes a row-major A into D⁻¹ A D, and gives the exponents of D. The sum of a row or a column must not overflow.
pub fn balance(a: &mut [f64], n: usize) -> Vec<i32> {
    let mut exponents = vec![0; n];
    for _ in 0..MAX_SWEEPS {
        let mut has_changed = false;
        for (at, exponent) in exponents.iter_mut().enumerate() {
            // Counting the diagonal stops the scaling once it gains nothing, which spares the eigenvectors.
            let size = |start: usize, stride: usize| (0..n).map(|step| a[start + step * stride].abs()).sum::<f64>();
            let (row, col) = (size(at * n, 1), size(at, n));
            let shift = (frexp(row).1 - frexp(col).1) / 2;
            let factor = scalbn(1.0, shift);
            if row == 0.0 || col == 0.0 || col * factor + row / factor >= WORTHWHILE * (col + row) {
                continue;
            }
            for other in (0..n).filter(|&other| other != at) {
                a[at * n + other] /= factor;
                a[other * n + at] *= factor;
            }
            *exponent += shift;
            has_changed = true;
        }
        if !has_changed {
            break;
        }
    }
    exponents
}

/// Makes a vector of the balanced matrix into one of the original, whose largest entry is near 1. A complex vector has
/// two columns.
pub fn unbalance(mut vector: MatMut<f64>, exponents: &[i32]) {
    let width = vector.ncols();
    let places = || (0..exponents.len() * width).map(|at| (at / width, at % width));
    let used = places().filter(|&place| vector[place] != 0.0);
    let largest = used.map(|place| frexp(vector[place]).1 + exponents[place.0]).max().unwrap_or(0);
    places().for_each(|place| vector[place] = scalbn(vector[place], exponents[place.0] - largest));
}
