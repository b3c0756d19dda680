//! The Cholesky factor.

use crate::failure::{Failure, Result};
use crate::matrix::{Matrix, with_scratch};
use crate::scaling::{WIDE, bring_into, unscaled};
use crate::symmetry::{Precision, symmetrise};
use faer::Par;
use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::prelude::default;

/// Overwrites the lower triangle with its factor.
pub(crate) fn factor(a: &mut Matrix) -> Result {
    let scratch = cholesky_in_place_scratch::<f64>(a.rows, Par::Seq, default());
    with_scratch(scratch, |stack| cholesky_in_place(a.view_mut(), default(), Par::Seq, stack, default()))
        .map(drop)
        .map_err(|LltError::NonPositivePivot { index }| Failure::NotPositiveDefinite { row: index })
}

pub fn cholesky(mut a: Matrix, precision: Precision) -> Result<Matrix> {
    symmetrise(&mut a, precision, true)?;
    let exponent = bring_into(WIDE, &mut a.values);
    factor(&mut a)?;
    a.clear_above_diagonal();
    unscaled(a, exponent / 2)
}
