//! Products: a user's, and those that the other routines use.

use crate::matrix::Matrix;
use faer::prelude::ReborrowMut;
use faer::{Accum, MatMut, MatRef, Par};

/// A longer sum is cut into stretches, since over millions of like terms the rounding errors do not cancel.
const MOST_TERMS: usize = 4096;

/// Adds scale · a · b to c.
#[inline(never)]
pub fn add_product(mut c: MatMut<f64>, scale: f64, a: MatRef<f64>, b: MatRef<f64>) {
    for first in (0..a.ncols()).step_by(MOST_TERMS) {
        let terms = first..a.ncols().min(first + MOST_TERMS);
        let (a, b) = (a.get(.., terms.clone()), b.get(terms, ..));
        faer::linalg::matmul::matmul(c.rb_mut(), Accum::Add, a, b, scale, Par::Seq);
    }
}

#[inline(never)]
pub fn product(a: MatRef<f64>, b: MatRef<f64>) -> Matrix {
    let mut c = Matrix::zeros(a.nrows(), b.ncols());
    add_product(c.view_mut(), 1.0, a, b);
    c
}

#[inline(never)]
pub fn image(a: MatRef<f64>, x: &[f64]) -> Vec<f64> {
    product(a, MatRef::from_column_major_slice(x, x.len(), 1)).values
}

/// A row-major operand, which may be stored as its transpose.
#[derive(Clone, Copy)]
pub struct Stored<'a> {
    pub values: &'a [f64],
    pub is_transposed: bool,
}

impl<'a> Stored<'a> {
    fn view(self, rows: usize, cols: usize) -> MatRef<'a, f64> {
        match self.is_transposed {
            true => MatRef::from_column_major_slice(self.values, rows, cols),
            false => MatRef::from_row_major_slice(self.values, rows, cols),
        }
    }
}

/// Adds a · b to the row-major m × n `sums`. The caller says whether the whole product `is_thin`, so that the bits do
/// not depend on how that is cut.
pub fn add_part(sums: &mut [f64], [m, n, k]: [usize; 3], a: Stored, b: Stored, is_thin: bool) {
    let (a, b) = (a.view(m, k), b.view(k, n));
    let c = MatMut::from_row_major_slice_mut(sums, m, n);
    match is_thin {
        true if m < n => add_by_columns(b.transpose(), a.transpose(), c.transpose_mut()),
        true => add_by_columns(a, b, c),
        false => {
            let strided = |view: MatRef<f64>| gemm::Strided {
                start: view.as_ptr().cast_mut(),
                strides: [view.row_stride(), view.col_stride()],
            };
            let c = gemm::Strided { start: c.as_ptr_mut(), strides: [c.row_stride(), c.col_stride()] };
            // SAFETY: the three views are apart, and have these sizes and strides.
            unsafe { gemm::multiply_add([m, n, k], c, true, 1.0, strided(a), strided(b.transpose())) }
        }
    }
}

/// With few columns, packing would take longer than the sums.
fn add_by_columns(a: MatRef<f64>, b: MatRef<f64>, mut c: MatMut<f64>) {
    const MOST_PLAIN_TERMS: usize = 64;
    let (m, k) = a.shape();
    for (b, mut c) in b.col_iter().zip(c.rb_mut().col_iter_mut()) {
        if m * k <= MOST_PLAIN_TERMS {
            (0..m).for_each(|row| c[row] += (0..k).fold(0.0, |sum, at| sum + a[(row, at)] * b[at]));
        } else {
            // faer's matrix-vector kernels need vectors with no gaps.
            let sums = image(a, &Matrix::copy_of(b.as_mat()).values);
            (0..m).for_each(|row| c[row] += sums[row]);
        }
    }
}
