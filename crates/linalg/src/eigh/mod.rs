//! The eigenvalues and eigenvectors of a symmetric matrix.

mod tridiagonal;

use crate::check::{first_sound, is_diagonalised};
use crate::failure::Result;
use crate::matrix::{Matrix, with_scratch};
use crate::reflections::Stored;
use crate::scaling::{normalise, unscaled_list};
use crate::symmetry::{Precision, symmetrise};
use crate::vector::{are_finite, picked, rising_order};
use faer::Par;
use faer::linalg::evd::tridiag::{tridiag_in_place, tridiag_in_place_scratch};
use faer::prelude::default;
use tridiagonal::Tridiagonal;

/// Up to this size, iteration is faster than divide and conquer.
pub const MOST_ITERATED: usize = 64;

#[derive(Clone)]
pub struct Eigh {
    /// These rise.
    pub values: Vec<f64>,
    pub vectors: Matrix,
}

impl Eigh {
    /// The matrix must be symmetric, and scaled to about 1.
    pub(crate) fn of(a: &Matrix) -> Result<Self> {
        if a.rows == 0 {
            return Ok(Self { values: Vec::new(), vectors: Matrix::default() });
        }
        let divided = || Self::by(a, Tridiagonal::divide);
        let iterated = || Self::by(a, Tridiagonal::iterate);
        let is_sound = |eigh: &Self| eigh.is_sound(a);
        first_sound(&if a.rows > MOST_ITERATED { [&divided, &iterated] } else { [&iterated, &divided] }, &is_sound)
    }

    fn by(a: &Matrix, method: fn(&mut Tridiagonal) -> Option<()>) -> Option<Self> {
        let n = a.rows;
        let mut reduced = a.clone();
        let mut taus = Matrix::zeros(1, n - 1);
        with_scratch(tridiag_in_place_scratch::<f64>(n, Par::Seq, default()), |stack| {
            tridiag_in_place(reduced.view_mut(), taus.view_mut(), Par::Seq, stack, default());
        });
        let diagonal = reduced.diagonal(0, 0);
        let mut band = Tridiagonal { diagonal, beside: reduced.diagonal(1, 0), vectors: Matrix::identity(n, n) };
        (are_finite(&band.diagonal) && are_finite(&band.beside)).then(|| method(&mut band))??;
        let order = rising_order(&band.diagonal);
        let mut vectors = band.vectors.pick_cols(&order);
        Stored::new(reduced, taus.values, 1).apply(vectors.view_mut());
        Some(Self { values: picked(&band.diagonal, &order), vectors })
    }

    pub fn is_sound(&self, a: &Matrix) -> bool {
        is_diagonalised(a, &self.vectors, &self.values, &self.vectors)
    }
}

pub fn eigh(mut a: Matrix, precision: Precision) -> Result<Eigh> {
    symmetrise(&mut a, precision, false)?;
    let exponent = normalise(&mut a.values);
    let Eigh { values, vectors } = Eigh::of(&a)?;
    Ok(Eigh { values: unscaled_list(values, exponent)?, vectors })
}
