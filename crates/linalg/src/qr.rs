//! QR by Householder reflections.
//!
//! faer's own takes a column for dependent once it is within 16 · rows · eps of the earlier ones, and drops the rest of
//! it (`qr/no_pivoting/factor.rs:64` in 0.24.4). So only its reflections are used here.

use crate::check::{agree, first_sound, is_orthonormal, probe};
use crate::failure::Result;
use crate::matrix::{Matrix, col_of_mut};
use crate::product::image;
use crate::reflections::{Reflections, flush_if_negligible, make_reflection};
use crate::scaling::{Scaling, negated, rescale};
use crate::vector::length;
use faer::MatMut;

const PANEL: usize = 48;

pub(crate) struct Householder {
    vectors: Matrix,
    taus: Vec<f64>,
    /// This has a row for each reflection.
    pub r: Matrix,
}

/// Overwrites the columns of `a` with their reflections, and moves their entries of R to `r`.
fn factor(mut a: MatMut<f64>, mut r: MatMut<f64>, taus: &mut [f64], panel: usize) {
    let mut first = 0;
    while first < taus.len() {
        let width = panel.min(taus.len() - first);
        let (mut left, mut right) = a.as_mut().get_mut(first.., first..).split_at_col_mut(width);
        let (mut corner, mut beside) = r.as_mut().get_mut(first..first + width, first..).split_at_col_mut(width);
        let taus = &mut taus[first..first + width];
        if width == 1 {
            flush_if_negligible(col_of_mut(&mut left, 0));
            (corner[(0, 0)], taus[0]) = make_reflection(col_of_mut(&mut left, 0));
        } else {
            factor(left.as_mut(), corner, taus, width.div_ceil(2));
        }
        Reflections { vectors: left.as_ref(), taus }.apply(right.as_mut(), true);
        for col in 0..right.ncols() {
            let finished = &mut col_of_mut(&mut right, col)[..width];
            col_of_mut(&mut beside, col).copy_from_slice(finished);
            finished.fill(0.0);
        }
        first += width;
    }
}

impl Householder {
    /// The matrix must have been scaled to about 1.
    pub fn of(a: Matrix) -> Self {
        Self::in_panels(a, PANEL)
    }

    fn in_panels(mut vectors: Matrix, panel: usize) -> Self {
        let size = vectors.rows.min(vectors.cols);
        let mut r = Matrix::zeros(size, vectors.cols);
        let mut taus = vec![0.0; size];
        factor(vectors.view_mut(), r.view_mut(), &mut taus, panel);
        Self { vectors, taus, r }
    }

    pub fn q(&self) -> Reflections<'_> {
        Reflections { vectors: self.vectors.view(), taus: &self.taus }
    }
}

/// Gives as many orthonormal columns as a tall matrix has, which span its own.
pub(crate) fn orthonormal_basis(a: Matrix) -> Matrix {
    let cols = a.cols;
    Householder::of(a).q().expand(cols)
}

#[derive(Clone)]
pub struct Qr {
    pub q: Matrix,
    pub r: Matrix,
}

impl Qr {
    fn in_panels(a: &Matrix, cols: usize, panel: usize) -> Self {
        let qr = Householder::in_panels(a.clone(), panel);
        Self { q: qr.q().expand(cols), r: qr.r.resized(cols, a.cols) }
    }

    /// The columns of `a` must be in the same units, for each to count.
    pub fn is_sound(&self, a: &Matrix) -> bool {
        let x = probe(a.cols);
        let rebuilt = image(self.q.view(), &image(self.r.view(), &x));
        agree(image(a.view(), &x), &rebuilt, [a.rows, a.cols], length(&a.values)) && is_orthonormal(&self.q)
    }
}

/// Q has `cols` columns. Each column of Q R is as near to A's as that column's own size allows.
pub fn qr(mut a: Matrix, cols: usize) -> Result<Qr> {
    let scaling = Scaling::of_columns(&a, vec![0; a.rows], 0..=0);
    scaling.apply(&mut a);
    let blocked = || Some(Qr::in_panels(&a, cols, PANEL));
    let plain = || Some(Qr::in_panels(&a, cols, 1));
    let Qr { q, mut r } = first_sound(&[&blocked, &plain], &|qr| qr.is_sound(&a))?;
    rescale(&mut r, &vec![0; cols], &negated(&scaling.cols));
    Ok(Qr { q, r: r.unless_overflowed()? })
}
