//! Balances a matrix by a diagonal similarity of powers of two. That rounds nothing and keeps the eigenvalues, but can
//! shrink the norm, on which their error depends, by many orders of magnitude.

use crate::matrix::Matrix;
use crate::scaling::{NO_EXPONENT, exponent_of, scale, scaled};
use crate::vector::sum_of_sizes;
use std::ops::Range;

/// A long chain of entries settles slowly, and a matrix that is partly balanced is still similar.
const MAX_SWEEPS: usize = 100;
/// A step must shrink its row and column to this share of their size, so that the sweeps end.
const WORTHWHILE: f64 = 0.95;

/// Makes A into D⁻¹ A D, and gives the exponents of D. Only the blocks on the diagonal count, since they alone have the
/// eigenvalues. The sum of a row or a column must not overflow.
pub fn balance(a: &mut Matrix, blocks: &[Range<usize>]) -> Vec<i32> {
    let mut exponents = vec![0; a.rows];
    for block in blocks {
        for _ in 0..MAX_SWEEPS {
            let mut has_changed = false;
            for at in block.clone() {
                // Counting the diagonal stops the scaling once it gains nothing, which spares the eigenvectors.
                let row: f64 = block.clone().map(|col| a[(at, col)].abs()).sum();
                let col = sum_of_sizes(&a.col(at)[block.clone()]);
                let shift = (exponent_of(row) - exponent_of(col)) / 2;
                if row == 0.0 || col == 0.0 || scaled(col, shift) + scaled(row, -shift) >= WORTHWHILE * (col + row) {
                    continue;
                }
                let own = a[(at, at)];
                scale(a.col_mut(at), shift);
                (0..a.cols).for_each(|col| a[(at, col)] = scaled(a[(at, col)], -shift));
                a[(at, at)] = own;
                exponents[at] += shift;
                has_changed = true;
            }
            if !has_changed {
                break;
            }
        }
    }
    exponents
}

/// Makes a vector of the balanced matrix into one of the original, whose largest entry is near 1. A complex vector is two
/// columns.
pub fn unbalance(vector: &mut [f64], exponents: &[i32]) {
    let sizes = vector.iter().zip(exponents.iter().cycle()).map(|(&value, row)| exponent_of(value) + row);
    let largest = sizes.max().unwrap_or(NO_EXPONENT);
    vector.iter_mut().zip(exponents.iter().cycle()).for_each(|(value, row)| *value = scaled(*value, row - largest));
}
