//! The eigenvalues and eigenvectors of a symmetric matrix.

use crate::call::{Call, Failure, Result, with_scratch};
use crate::input::zeros;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::prelude::{Reborrow, default};
use faer::{ColMut, Mat, MatRef, Par};

/// Reads the lower triangle. The values rise.
#[inline(never)]
pub fn of_symmetric(a: MatRef<f64>) -> Result<(Vec<f64>, Mat<f64>)> {
    let n = a.nrows();
    let (mut values, mut vectors) = (vec![0.0; n], zeros(n, n));
    with_scratch(evd::self_adjoint_evd_scratch::<f64>(n, ComputeEigenvectors::Yes, Par::Seq, default()), |stack| {
        let values = ColMut::from_slice_mut(&mut values).as_diagonal_mut();
        evd::self_adjoint_evd(a, values, Some(vectors.as_mut()), Par::Seq, stack, default())
    })
    .map_err(|_| Failure::NoConvergence)?;
    Ok((values, vectors))
}

/// `tolerance` is for symmetry.
pub fn eigh(mut call: Call) -> Result {
    let mut a = call.first()?;
    let exponent = a.normalise();
    let (values, vectors) = of_symmetric(a.into_symmetric(call.tolerance)?.rb())?;
    call.put_list(&values, exponent)?;
    call.put(vectors.as_ref(), 0)
}
