//! The largest singular values, and their vectors.

use super::{Svd, Vectors};
use crate::check::{agree, is_orthonormal, probe};
use crate::failure::Result;
use crate::lanczos::{self, Operator, Report};
use crate::matrix::Matrix;
use crate::product::{add_product, image, product};
use crate::qr::{Householder, orthonormal_basis};
use crate::sharing::{PARTS, summed, work_of};
use faer::MatRef;

/// A strip of this many values stays in the cache from its first product to its second.
const STRIP_VALUES: usize = 1 << 15;
const MOST_ROUNDS: usize = 8;

/// Multiplies rows by AᵀA, and reads A only once.
fn times_gram(rows: &Matrix, a: MatRef<f64>) -> Matrix {
    let height = (STRIP_VALUES / a.ncols()).max(24).next_multiple_of(6);
    let part = a.nrows().div_ceil(PARTS * height) * height;
    summed(work_of([a.nrows(), a.ncols(), 2 * rows.rows]), &|index| {
        let mut images = Matrix::zeros(rows.rows, rows.cols);
        for top in (index * part..a.nrows().min((index + 1) * part)).step_by(height) {
            let strip = a.get(top..a.nrows().min(top + height), ..);
            add_product(images.view_mut(), 1.0, product(rows.view(), strip.transpose()).view(), strip);
        }
        images
    })
}

impl Svd {
    /// The matrix must have been scaled to about 1.
    pub(crate) fn few(a: &Matrix, count: usize, vectors: Vectors, report: Report) -> Result<Self> {
        Self::by_lanczos(a, count, report).map_or_else(|| Ok(Self::of(a, vectors)?.first(count)), Ok)
    }

    /// Gives nothing unless it has a result that passes its check.
    pub(crate) fn by_lanczos(a: &Matrix, count: usize, report: Report) -> Option<Self> {
        if a.rows >= a.cols {
            return Self::of_tall(a.view(), count, report);
        }
        Self::of_tall(a.view().transpose(), count, report).map(Self::transposed)
    }

    /// AᵀA gives the right vectors of values that are not far below the largest. For smaller ones, subspace iteration
    /// goes on from there, with A itself.
    fn of_tall(a: MatRef<f64>, count: usize, report: Report) -> Option<Self> {
        let gram = Operator { size: a.ncols(), apply: &|rows| times_gram(rows, a), report };
        let mut basis = lanczos::suits(a.ncols(), count).then(|| gram.leading(count))??.vectors;
        for round in 0..MOST_ROUNDS {
            let v = basis.view().get(.., ..if round == 0 { count } else { basis.cols });
            let qr = Householder::of(product(a, v));
            let Self { u, s, v: turn } = Self::of(&qr.r, Vectors::Thin).ok()?;
            let mut found = Self { u: u.resized(a.nrows(), u.cols), s, v: product(v, turn.view()) };
            qr.q().apply(found.u.view_mut(), false);
            let leading = found.first(count);
            if leading.is_sound_part(a) {
                return Some(leading);
            }
            if round > 0 {
                basis = orthonormal_basis(product(a.transpose(), found.u.view()));
            }
        }
        None
    }

    fn first(&self, count: usize) -> Self {
        let [u, v] = [&self.u, &self.v].map(|vectors| vectors.resized(vectors.rows, count));
        Self { u, s: self.s[..count].to_vec(), v }
    }

    /// Unlike all the vectors, a few must be tried from both sides.
    pub fn is_sound_part(&self, a: MatRef<f64>) -> bool {
        let x = probe(self.s.len());
        let stretched: Vec<f64> = x.iter().zip(&self.s).map(|(x, value)| x * value).collect();
        let holds = |a: MatRef<f64>, u: &Matrix, v: &Matrix, norm: f64| {
            let images = image(a, &image(v.view(), &x));
            agree(images, &image(u.view(), &stretched), [a.nrows(), a.ncols()], norm) && is_orthonormal(v)
        };
        // An iteration stops as soon as it passes, and the sum of its residual's sizes may be this many times the length.
        let spread = (a.ncols() as f64).sqrt();
        holds(a, &self.u, &self.v, self.s[0]) && holds(a.transpose(), &self.v, &self.u, self.s[0] / spread)
    }
}
