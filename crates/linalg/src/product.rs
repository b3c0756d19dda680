//! Products: a user's, and those that the other routines use.

use crate::matrix::{Matrix, col_of, col_of_mut};
use crate::sharing::{PARTS, by_stretches, pass, summed, work_of};
use crate::vector::{add_combination, add_scaled, dot};
use faer::prelude::ReborrowMut;
use faer::{Accum, MatMut, MatRef, Par};

/// Up to this size on every side, packing would take longer than the sums.
const MOST_SMALL: usize = 16;
/// A longer sum is halved, since over millions of like terms the rounding errors do not cancel.
const MOST_TERMS: usize = 4096;
/// From this length on, sums cost far more than adding their parts does.
const LEAST_PARTED: usize = 1024;

/// Adds scale · a · b to c. Its bits are the same for any block of `LEAST_COLS` or more of c's columns.
#[inline(never)]
pub fn add_product(mut c: MatMut<f64>, scale: f64, a: MatRef<f64>, b: MatRef<f64>) {
    let is_image = c.ncols() == 1 && c.row_stride() == 1 && b.row_stride() == 1;
    if is_image && (a.row_stride() == 1 || a.col_stride() == 1) {
        add_image(col_of_mut(&mut c, 0), scale, a, col_of(b, 0));
    } else if a.nrows().max(a.ncols()).max(b.ncols()) <= MOST_SMALL {
        faer::linalg::matmul::matmul(c, Accum::Add, a, b, scale, Par::Seq);
    } else {
        add_packed(c, scale, a, b);
    }
}

fn add_packed(c: MatMut<f64>, scale: f64, a: MatRef<f64>, b: MatRef<f64>) {
    let strided = |view: MatRef<f64>| gemm::Strided {
        start: view.as_ptr().cast_mut(),
        strides: [view.row_stride(), view.col_stride()],
    };
    assert!(c.shape() == (a.nrows(), b.ncols()) && a.ncols() == b.nrows());
    let sizes = [a.nrows(), b.ncols(), a.ncols()];
    let c = gemm::Strided { start: c.as_ptr_mut(), strides: [c.row_stride(), c.col_stride()] };
    // SAFETY: the three views are apart, and have these sizes and strides.
    unsafe { gemm::multiply_add(sizes, c, true, scale, strided(a), strided(b.transpose())) }
}

/// Either the rows or the columns of `a` have no gaps.
pub(crate) fn add_image(sums: &mut [f64], scale: f64, a: MatRef<f64>, x: &[f64]) {
    let add = |top, sums: &mut [f64]| add_image_alone(sums, scale, a.subrows(top, sums.len()), x);
    by_stretches(pass(sums.len() * x.len()), sums, 1, &add);
}

fn add_image_alone(sums: &mut [f64], scale: f64, a: MatRef<f64>, x: &[f64]) {
    if a.row_stride() != 1 {
        sums.iter_mut().enumerate().for_each(|(row, sum)| *sum += scale * dot(col_of(a.transpose(), row), x));
    } else if x.len() > MOST_TERMS {
        for half in [0..x.len() / 2, x.len() / 2..x.len()] {
            let mut own = vec![0.0; sums.len()];
            add_image_alone(&mut own, 1.0, a.get(.., half.clone()), &x[half]);
            add_scaled(sums, scale, &own);
        }
    } else {
        let (fours, rest) = x.as_chunks::<4>();
        for (four, first) in fours.iter().zip((0..).step_by(4)) {
            add_combination(sums, four.map(|it| scale * it), [0, 1, 2, 3].map(|col| col_of(a, first + col)));
        }
        rest.iter().zip(4 * fours.len()..).for_each(|(it, col)| add_scaled(sums, scale * it, col_of(a, col)));
    }
}

/// Gives aᵀ b for two narrow matrices. The result may be too small for threads to share, so they share the rows.
#[inline(never)]
pub fn inner_products(a: MatRef<f64>, b: MatRef<f64>) -> Matrix {
    if a.nrows() < LEAST_PARTED {
        return product(a.transpose(), b);
    }
    let height = a.nrows().div_ceil(PARTS);
    summed(work_of([a.nrows(), a.ncols(), b.ncols()]) + pass(a.nrows() * (a.ncols() + b.ncols())), &|part| {
        let rows = part * height..a.nrows().min((part + 1) * height);
        product(a.get(rows.clone(), ..).transpose(), b.get(rows, ..))
    })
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
        false => add_packed(c, 1.0, a, b),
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
            // The loops for a matrix and a vector need one with no gaps.
            let sums = image(a, &Matrix::copy_of(b.as_mat()).values);
            (0..m).for_each(|row| c[row] += sums[row]);
        }
    }
}
