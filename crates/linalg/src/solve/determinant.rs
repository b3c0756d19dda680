//! Determinants of any size.

use super::general::General;
use super::triangle_of;
use crate::failure::{Failure, Result};
use crate::matrix::Matrix;
use crate::scaling::{Scaling, scaled};

/// A fraction and the power of two that it is multiplied by, so that no partial product leaves the range.
#[derive(Clone, Copy, Debug)]
pub struct Determinant {
    fraction: f64,
    exponent: i32,
}

impl Determinant {
    pub fn of(a: Matrix) -> Result<Self> {
        if triangle_of(&a).is_some() {
            return Self::of_pivots(&a.diagonal(0, 0), 0, None);
        }
        let General { scaling, lu, .. } = General::of(a);
        Self::of_pivots(&lu.factors.diagonal(0, 0), lu.swaps, Some(&scaling))
    }

    pub(super) fn of_pivots(pivots: &[f64], swaps: usize, scaling: Option<&Scaling>) -> Result<Self> {
        let mut exponent = scaling.map_or(0, |it| -it.rows.iter().chain(&it.cols).sum::<i32>());
        let mut fraction = if swaps.is_multiple_of(2) { 1.0 } else { -1.0 };
        for &pivot in pivots {
            if pivot == 0.0 {
                return Ok(Self { fraction: 0.0, exponent: 0 });
            }
            let (pivot, pivot_exponent) = libm::frexp(pivot);
            let (product, product_exponent) = libm::frexp(fraction * pivot);
            fraction = product;
            exponent += pivot_exponent + product_exponent;
        }
        if fraction.is_finite() { Ok(Self { fraction, exponent }) } else { Err(Failure::Overflow) }
    }

    pub fn value(self) -> Result<f64> {
        Some(scaled(self.fraction, self.exponent)).filter(|value| value.is_finite()).ok_or(Failure::Overflow)
    }

    pub fn sign(self) -> f64 {
        if self.fraction == 0.0 { 0.0 } else { self.fraction.signum() }
    }

    /// Where the determinant is in range its own logarithm is taken, which keeps the digits of one near 1.
    pub fn log(self) -> f64 {
        let within = self.exponent.clamp(-1000, 1000);
        libm::log(scaled(self.fraction.abs(), within)) + f64::from(self.exponent - within) * std::f64::consts::LN_2
    }
}
