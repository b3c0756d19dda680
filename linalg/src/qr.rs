//! QR by Householder reflections.

use crate::call::{Call, Result, with_scratch};
use crate::input::{NEAR_ONE, by_columns, clear_above, identity, zeros};
use faer::linalg::householder::{
    apply_block_householder_sequence_on_the_left_in_place_scratch as apply_scratch,
    apply_block_householder_sequence_on_the_left_in_place_with_conj as apply,
    apply_block_householder_sequence_transpose_on_the_left_in_place_with_conj as apply_transpose,
};
use faer::linalg::qr::no_pivoting::factor::{qr_in_place, qr_in_place_scratch, recommended_block_size};
use faer::prelude::default;
use faer::{Conj, Mat, MatMut, MatRef, Par};

pub struct Qr {
    /// R is on and above the diagonal, and the reflections are below it.
    pub factors: Mat<f64>,
    coefficients: Mat<f64>,
}

/// Multiplies by a product of reflections, or by its transpose.
pub fn reflect(vectors: MatRef<f64>, coefficients: MatRef<f64>, b: MatMut<f64>, transposes: bool) {
    with_scratch(apply_scratch::<f64>(b.nrows(), coefficients.nrows(), b.ncols()), |stack| {
        let apply = if transposes { apply_transpose } else { apply };
        apply(vectors, coefficients, Conj::No, b, Par::Seq, stack);
    });
}

impl Qr {
    pub fn of(mut factors: Mat<f64>) -> Self {
        let (m, n) = factors.shape();
        let block = recommended_block_size::<f64>(m, n);
        let mut coefficients = zeros(block, m.min(n));
        with_scratch(qr_in_place_scratch::<f64>(m, n, block, Par::Seq, default()), |stack| {
            qr_in_place(factors.as_mut(), coefficients.as_mut(), Par::Seq, stack, default())
        });
        Self { factors, coefficients }
    }

    /// Multiplies by Q, or by its transpose.
    pub fn apply(&self, b: MatMut<f64>, transposes: bool) {
        reflect(self.factors.subcols(0, self.coefficients.ncols()), self.coefficients.as_ref(), b, transposes);
    }

    pub fn r(&self, rows: usize) -> Mat<f64> {
        let mut r = by_columns(self.factors.subrows(0, rows));
        clear_above(r.as_mut().transpose_mut());
        r
    }
}

/// Q has `k` columns.
pub fn qr(mut call: Call) -> Result {
    let mut a = call.first()?;
    let exponent = a.bring_into(NEAR_ONE);
    let (qr, mut q) = (Qr::of(a.by_columns()), identity(call.m, call.k));
    qr.apply(q.as_mut(), false);
    call.put(q.as_ref(), 0)?;
    call.put(qr.r(call.k).as_ref(), exponent)
}
