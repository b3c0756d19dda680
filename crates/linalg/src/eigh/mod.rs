//! The eigenvalues and eigenvectors of a symmetric matrix.

mod few;
mod tridiagonal;

use crate::check::{first_sound, is_diagonalised};
use crate::failure::Result;
use crate::matrix::Matrix;
use crate::reduction::{Tridiagonalised, tridiagonalise};
use crate::scaling::{Scaling, normalise, rescale, unscaled_list};
use crate::symmetry::{Precision, average, symmetrise};
use crate::triangle::Triangle;
use crate::vector::{are_finite, picked, rising_order};
pub use few::Wanted;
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
        let Tridiagonalised { diagonal, beside, reflections } = tridiagonalise(a.clone());
        let mut band = Tridiagonal { diagonal, beside, vectors: Matrix::identity(n, n) };
        (are_finite(&band.diagonal) && are_finite(&band.beside)).then(|| method(&mut band))??;
        let order = rising_order(&band.diagonal);
        let mut vectors = band.vectors.pick_cols(&order);
        reflections.apply(vectors.view_mut());
        Some(Self { values: picked(&band.diagonal, &order), vectors })
    }

    pub fn is_sound(&self, a: &Matrix) -> bool {
        is_diagonalised(a, &self.vectors, &self.values, &self.vectors)
    }
}

pub fn eigh(mut a: Matrix, precision: Precision, wanted: Wanted) -> Result<Eigh> {
    symmetrise(&mut a, precision, false)?;
    of_symmetric(a, 0, wanted)
}

/// `exponent` is the scale that the matrix has been given already.
fn of_symmetric(mut a: Matrix, exponent: i32, wanted: Wanted) -> Result<Eigh> {
    let exponent = exponent + normalise(&mut a.values);
    let Eigh { values, vectors } = Eigh::few(&a, wanted)?;
    Ok(Eigh { values: unscaled_list(values, exponent)?, vectors })
}

/// The positive definite B of the problem A v = λ B v, as its Cholesky factor.
pub struct Mass {
    factor: Matrix,
    scaling: Scaling,
}

impl Mass {
    pub fn of(mut b: Matrix, precision: Precision) -> Result<Self> {
        symmetrise(&mut b, precision, true)?;
        let scaling = Scaling::of_diagonal(&b);
        scaling.apply(&mut b);
        crate::cholesky::factor(&mut b)?;
        Ok(Self { factor: b, scaling })
    }

    /// Solves the ordinary problem of U⁻ᵀ A U⁻¹, as LAPACK does. The vectors have Vᵀ B V = I.
    pub fn eigh(&self, mut a: Matrix, precision: Precision, wanted: Wanted) -> Result<Eigh> {
        symmetrise(&mut a, precision, false)?;
        let units = &self.scaling.rows;
        // One scale for the whole matrix keeps it in range in B's units.
        let exponent = Scaling::overall(&a, units);
        rescale(&mut a, &units.iter().map(|unit| unit + exponent).collect::<Vec<_>>(), units);
        let factor = Triangle::upper(self.factor.view());
        factor.solve(a.view_mut(), true);
        a = a.into_transposed();
        factor.solve(a.view_mut(), true);
        a = a.unless_overflowed()?;
        average(&mut a);
        let Eigh { values, mut vectors } = of_symmetric(a, exponent, wanted)?;
        factor.solve(vectors.view_mut(), false);
        rescale(&mut vectors, units, &vec![0; values.len()]);
        Ok(Eigh { values, vectors: vectors.unless_overflowed()? })
    }
}
