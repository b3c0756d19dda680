//! Products: the routine for a part of a user's, and the one that the other routines use.

use crate::call::{Call, Result};
use crate::input::zeros;
use faer::prelude::ReborrowMut;
use faer::{Accum, Mat, MatMut, MatRef, Par};

/// These are the bits of `choice`.
const TRANSPOSES_A: u32 = 1;
const TRANSPOSES_B: u32 = 2;
const ACCUMULATES: u32 = 4;
const IS_THIN: u32 = 8;

#[inline(never)]
pub fn multiply(c: MatMut<f64>, accumulation: Accum, a: MatRef<f64>, b: MatRef<f64>, scale: f64) {
    faer::linalg::matmul::matmul(c, accumulation, a, b, scale, Par::Seq);
}

pub fn product(a: MatRef<f64>, b: MatRef<f64>) -> Mat<f64> {
    let mut c = zeros(a.nrows(), b.ncols());
    multiply(c.as_mut(), Accum::Replace, a, b, 1.0);
    c
}

/// The result is m × n, and `k` is the length of each sum. The caller chooses the kernel by the whole product, so that
/// the bits do not depend on how that is cut.
pub fn matmul(mut call: Call) -> Result {
    let Call { m, n, k, choice, .. } = call;
    let mut operand = |rows, cols, flag| match choice & flag {
        0 => call.unchecked(rows, cols),
        _ => call.unchecked(cols, rows).transpose(),
    };
    let (a, b, accumulates) = (operand(m, k, TRANSPOSES_A), operand(k, n, TRANSPOSES_B), choice & ACCUMULATES != 0);
    let mut c = call.output(m, n);
    if choice & IS_THIN != 0 {
        if !accumulates {
            c.fill(0.0);
        }
        let (a, b, c) = if m < n { (b.transpose(), a.transpose(), c.transpose_mut()) } else { (a, b, c) };
        add_by_columns(a, b, c);
        return Ok(());
    }
    // SAFETY: the three views are apart, and have these sizes and strides.
    unsafe {
        gemm::gemm(
            m,
            n,
            k,
            c.as_ptr_mut(),
            c.col_stride(),
            c.row_stride(),
            accumulates,
            a.as_ptr(),
            a.col_stride(),
            a.row_stride(),
            b.as_ptr(),
            b.col_stride(),
            b.row_stride(),
            1.0,
            1.0,
            false,
            false,
            false,
            gemm::Parallelism::None,
        );
    }
    Ok(())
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
            let sums = product(a, crate::input::by_columns(b.as_mat()).as_ref());
            (0..m).for_each(|row| c[row] += sums[(row, 0)]);
        }
    }
}
