//! The singular value decomposition.

mod bidiagonal;
mod few;

use crate::check::{first_sound, is_diagonalised};
use crate::failure::{Failure, Result};
use crate::lanczos::Report;
use crate::matrix::Matrix;
use crate::qr::Householder;
use crate::reduction::{Bidiagonalised, bidiagonalise};
use crate::scaling::{normalise, unscaled_list};
use crate::vector::{are_finite, multiply_by, rising_order};
use bidiagonal::Bidiagonal;

/// Up to this size, iteration is faster than divide and conquer.
pub const MOST_ITERATED: usize = 48;
/// A matrix that is this many times as tall as wide is first made square by a QR.
const LEAST_TALL: f64 = 1.6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vectors {
    None,
    Thin,
    Full,
}

#[derive(Clone)]
pub struct Svd {
    pub u: Matrix,
    /// These fall.
    pub s: Vec<f64>,
    pub v: Matrix,
}

type Method = fn(&mut Bidiagonal) -> Option<()>;

impl Svd {
    /// The matrix must have been scaled to about 1.
    pub(crate) fn of(a: &Matrix, vectors: Vectors) -> Result<Self> {
        let is_small = a.rows.min(a.cols) <= MOST_ITERATED;
        Self::in_order(a, vectors, is_small)
    }

    /// Takes several times as long, but keeps the digits of small values where the rows and columns fall in size.
    pub(crate) fn of_graded(a: &Matrix) -> Result<Self> {
        Self::in_order(a, Vectors::Thin, true)
    }

    fn in_order(a: &Matrix, vectors: Vectors, iterates_first: bool) -> Result<Self> {
        if a.rows < a.cols {
            return Self::in_order(&a.transposed(), vectors, iterates_first).map(Self::transposed);
        }
        let divided = || Self::by(a, vectors, Bidiagonal::divide);
        let iterated = || Self::by(a, vectors, Bidiagonal::iterate);
        // With no vectors there is nothing to check, but rotations cannot change the values.
        if vectors == Vectors::None {
            return iterated().ok_or(Failure::NoConvergence);
        }
        first_sound(&if iterates_first { [&iterated, &divided] } else { [&divided, &iterated] }, &|it| it.is_sound(a))
    }

    fn by(a: &Matrix, vectors: Vectors, method: Method) -> Option<Self> {
        let (m, n) = (a.rows, a.cols);
        // This pads the vectors of a square matrix to those of the whole.
        let padded = |u: Matrix| {
            let mut u = u.resized(m, if vectors == Vectors::Full { m } else { n });
            (n..u.cols).for_each(|at| u[(at, at)] = 1.0);
            u
        };
        if n == 0 {
            return Some(Self { u: padded(Matrix::default()), s: Vec::new(), v: Matrix::default() });
        }
        if m as f64 >= LEAST_TALL * n as f64 {
            let qr = Householder::of(a.clone());
            let mut svd = Self::by(&qr.r, vectors, method)?;
            if vectors != Vectors::None {
                svd.u = padded(svd.u);
                qr.q().apply(svd.u.view_mut(), false);
            }
            return Some(svd);
        }

        let Bidiagonalised { diagonal, beside, left, right } = bidiagonalise(a.clone());
        let identity = || Matrix::identity(if vectors == Vectors::None { 0 } else { n }, n);
        let mut band = Bidiagonal { diagonal, beside, u: identity(), v: identity() };
        (are_finite(&band.diagonal) && are_finite(&band.beside)).then(|| method(&mut band))??;
        let mut svd = Self::sorted(band);
        if vectors != Vectors::None {
            right.unpacked().apply(svd.v.view_mut());
            svd.u = padded(svd.u);
            left.apply(svd.u.view_mut());
        }
        Some(svd)
    }

    /// Gives the decomposition of the transpose.
    pub fn transposed(self) -> Self {
        Self { u: self.v, s: self.s, v: self.u }
    }

    fn sorted(Bidiagonal { diagonal, mut u, mut v, .. }: Bidiagonal) -> Self {
        (0..v.cols).filter(|&col| diagonal[col] < 0.0).for_each(|col| multiply_by(v.col_mut(col), -1.0));
        let order = rising_order(&diagonal.iter().map(|value| -value.abs()).collect::<Vec<_>>());
        u = u.pick_cols(&order);
        v = v.pick_cols(&order);
        Self { u, s: order.iter().map(|&place| diagonal[place].abs()).collect(), v }
    }

    /// The matrix must be square or tall.
    pub fn is_sound(&self, a: &Matrix) -> bool {
        is_diagonalised(a, &self.u, &self.s, &self.v)
    }
}

pub fn svd(mut a: Matrix, vectors: Vectors) -> Result<Svd> {
    let exponent = normalise(&mut a.values);
    let svd = Svd::of(&a, vectors)?;
    Ok(Svd { s: unscaled_list(svd.s, exponent)?, ..svd })
}

/// `count` is from 1 to the shorter side.
pub fn largest_of(mut a: Matrix, count: usize, vectors: Vectors, report: Report) -> Result<Svd> {
    let exponent = normalise(&mut a.values);
    let svd = Svd::few(&a, count, vectors, report)?;
    Ok(Svd { s: unscaled_list(svd.s, exponent)?, ..svd })
}
