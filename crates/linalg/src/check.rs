//! Factorisations prove themselves. Each result is tried on one vector, which takes only n² steps, and another method
//! takes over if it misses.

use crate::failure::{Failure, Result};
use crate::matrix::Matrix;
use crate::product::image;
use crate::vector::{add_scaled, largest, length};

/// Gives the first method's result that `is_sound`. A method gives nothing if it knows that it has failed.
pub fn first_sound<T>(methods: &[&dyn Fn() -> Option<T>], is_sound: &dyn Fn(&T) -> bool) -> Result<T> {
    methods.iter().find_map(|method| method().filter(is_sound)).ok_or(Failure::NoConvergence)
}

/// A source of values from 1 to 2 in size, with no pattern that a matrix might share. They are fixed, so that the same
/// call gives the same bits.
#[derive(Default)]
pub(crate) struct Noise(u64);

impl Noise {
    #[inline(never)]
    pub fn take(&mut self, count: usize) -> Vec<f64> {
        let mut next = || {
            // These are the constants of Knuth's MMIX generator, whose high bits are the best.
            self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            f64::from_bits((self.0 & 1 << 63) | 1f64.to_bits() | (self.0 << 1 >> 12))
        };
        (0..count).map(|_| next()).collect()
    }
}

/// Gives a vector in which every column counts.
pub fn probe(count: usize) -> Vec<f64> {
    Noise(1).take(count)
}

/// Whether two images of a probe agree but for rounding, in a factorisation of this shape and norm. A NaN never does.
#[inline(never)]
pub(crate) fn agree(mut one: Vec<f64>, other: &[f64], [rows, cols]: [usize; 2], norm: f64) -> bool {
    add_scaled(&mut one, -1.0, other);
    let size = rows.min(cols) as f64 + (rows.max(cols) as f64).sqrt();
    length(&one) <= 10.0 * size * f64::EPSILON * norm
}

#[inline(never)]
pub(crate) fn is_orthonormal(q: &Matrix) -> bool {
    let x = probe(q.cols);
    agree(image(q.view().transpose(), &image(q.view(), &x)), &x, [q.rows, q.cols], 1.0)
}

/// Whether A V = U diag(values), and both sets of vectors are orthonormal. U may have further columns.
pub(crate) fn is_diagonalised(a: &Matrix, u: &Matrix, values: &[f64], v: &Matrix) -> bool {
    is_diagonalised_within(a, u, values, v, largest(values))
}

/// Takes the matrix's norm, for values that may not include the largest.
pub(crate) fn is_diagonalised_within(a: &Matrix, u: &Matrix, values: &[f64], v: &Matrix, norm: f64) -> bool {
    let x = probe(values.len());
    let stretched: Vec<f64> = x.iter().zip(values).map(|(x, value)| x * value).collect();
    let expected = image(u.view().subcols(0, values.len()), &stretched);
    agree(image(a.view(), &image(v.view(), &x)), &expected, [a.rows, a.cols], norm)
        && is_orthonormal(v)
        && (std::ptr::eq(u, v) || is_orthonormal(u))
}
