//! The Cholesky factor.

use crate::call::{Call, Failure, Result, with_scratch};
use crate::input::{WIDE, clear_above};
use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::prelude::{Reborrow, default};
use faer::{MatMut, Par};

/// Overwrites the lower triangle with its factor.
pub fn factor(a: MatMut<f64>) -> Result {
    let scratch = cholesky_in_place_scratch::<f64>(a.nrows(), Par::Seq, default());
    with_scratch(scratch, |stack| cholesky_in_place(a, default(), Par::Seq, stack, default()))
        .map(drop)
        .map_err(|LltError::NonPositivePivot { index }| Failure::NotPositiveDefinite(index))
}

/// `tolerance` is for symmetry.
pub fn cholesky(mut call: Call) -> Result {
    let mut a = call.first()?;
    let exponent = a.bring_into(WIDE);
    let mut lower = a.into_symmetric(call.tolerance)?;
    factor(lower.as_mut())?;
    clear_above(lower.as_mut());
    call.put(lower.rb(), exponent / 2)
}
