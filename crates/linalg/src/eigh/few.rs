//! The eigenvalues at one end of the spectrum, and their vectors.

use super::Eigh;
use crate::check::{first_sound, is_diagonalised_within};
use crate::failure::Result;
use crate::lanczos::{self, Leading, Operator, Report};
use crate::matrix::Matrix;
use crate::product::product;
use crate::vector::{largest, multiply_by, picked};

#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub count: usize,
    /// This goes by signed value.
    pub is_largest: bool,
    pub report: Report<'a>,
}

impl Wanted<'_> {
    pub fn all(size: usize) -> Self {
        Self { count: size, is_largest: true, report: &|_| {} }
    }
}

impl Eigh {
    /// The matrix must be symmetric, and scaled to about 1.
    pub(crate) fn few(a: &Matrix, wanted: Wanted) -> Result<Self> {
        let Wanted { count, is_largest, .. } = wanted;
        if count == a.rows {
            return Self::of(a);
        }
        let iterated = || lanczos::suits(a.rows, count).then(|| Self::by_lanczos(a, wanted))?;
        let from_all = || {
            let all = Self::of(a).ok()?;
            let first = if is_largest { a.rows - count } else { 0 };
            Some((all.picked(&(first..first + count).collect::<Vec<_>>()), largest(&all.values)))
        };
        let is_sound =
            |(it, norm): &(Self, f64)| is_diagonalised_within(a, &it.vectors, &it.values, &it.vectors, *norm);
        Ok(first_sound(&[&iterated, &from_all], &is_sound)?.0)
    }

    /// It also gives the matrix's norm.
    fn by_lanczos(a: &Matrix, Wanted { count, is_largest, report }: Wanted) -> Option<(Self, f64)> {
        let sign = if is_largest { 1.0 } else { -1.0 };
        let apply = |rows: &Matrix| {
            let mut images = product(rows.view(), a.view());
            multiply_by(&mut images.values, sign);
            images
        };
        let Leading { mut values, vectors, norm } = Operator { size: a.rows, apply: &apply, report }.leading(count)?;
        multiply_by(&mut values, sign);
        let rising: Vec<usize> = (0..count).map(|at| if is_largest { count - 1 - at } else { at }).collect();
        Some((Self { values, vectors }.picked(&rising), norm))
    }

    fn picked(&self, places: &[usize]) -> Self {
        Self { values: picked(&self.values, places), vectors: self.vectors.pick_cols(places) }
    }
}
