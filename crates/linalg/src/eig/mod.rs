//! The eigenvalues and eigenvectors of any square matrix.

mod inverse_iteration;
mod permutation;

use crate::balance::{balance, unbalance};
use crate::check::{first_sound, probe};
use crate::eigh::Eigh;
use crate::failure::Result;
use crate::matrix::{Matrix, inverse_of, with_scratch};
use crate::product::{add_product, image, product};
use crate::scaling::{WIDE, bring_into, normalise, scaled, unscaled_list};
use crate::symmetry::is_symmetric;
use crate::vector::{add_scaled, are_finite, largest, length, multiply_by};
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::prelude::default;
use faer::{ColMut, MatRef, Par, c64};
use inverse_iteration::Hessenberg;
use permutation::block_triangular;
use std::ops::Range;

#[derive(Clone)]
pub struct Eig {
    pub re: Vec<f64>,
    pub im: Vec<f64>,
    /// A conjugate pair's vectors take two columns: the real part, and then the first one's imaginary part.
    pub vectors: Matrix,
    /// The values are those of the matrix that they are checked against, times 2 to this power.
    exponent: i32,
}

/// Gives the length up to which a unit vector's residual is rounding error.
fn allowed_residual(a: &Matrix) -> f64 {
    let row_sums = a.sizes_times(&vec![1.0; a.cols]);
    8.0 * a.rows as f64 * f64::EPSILON * a.one_norm().min(largest(&row_sums))
}

impl Eig {
    fn by_faer(a: &Matrix, exponent: i32) -> Option<Self> {
        let n = a.rows;
        let mut eig = Self { re: vec![0.0; n], im: vec![0.0; n], vectors: Matrix::zeros(n, n), exponent };
        let scratch =
            evd::evd_scratch::<f64>(n, ComputeEigenvectors::No, ComputeEigenvectors::Yes, Par::Seq, default());
        with_scratch(scratch, |stack| {
            let [re, im] = [&mut eig.re, &mut eig.im].map(|it| ColMut::from_slice_mut(it).as_diagonal_mut());
            evd::evd_real(a.view(), re, im, None, Some(eig.vectors.view_mut()), Par::Seq, stack, default())
        })
        .ok()?;
        (are_finite(&eig.re) && are_finite(&eig.im)).then_some(eig)
    }

    /// Gives the columns of each real eigenvalue, and of each conjugate pair.
    fn groups(&self) -> Vec<Range<usize>> {
        let mut groups = Vec::new();
        let mut col = 0;
        while col < self.re.len() {
            let end = self.re.len().min(col + if self.im[col] == 0.0 { 1 } else { 2 });
            groups.push(std::mem::replace(&mut col, end)..end);
        }
        groups
    }

    fn value(&self, col: usize) -> c64 {
        c64::new(scaled(self.re[col], -self.exponent), scaled(self.im[col], -self.exponent))
    }

    fn vector_mut(&mut self, cols: &Range<usize>) -> &mut [f64] {
        let n = self.vectors.rows;
        &mut self.vectors.values[cols.start * n..cols.end * n]
    }

    /// A vector that has no direction becomes NaN, and so fails its check.
    fn scale_to_unit_length(&mut self) {
        for cols in self.groups() {
            let vector = self.vector_mut(&cols);
            multiply_by(vector, largest(vector).recip());
            multiply_by(vector, length(vector).recip());
        }
    }

    /// Gives Λ x, where Λ has a 2 × 2 block for each pair.
    fn stretched(&self, x: &[f64]) -> Vec<f64> {
        let mut stretched: Vec<f64> = x.iter().enumerate().map(|(col, x)| x * self.value(col).re).collect();
        for first in self.groups().into_iter().filter(|cols| cols.len() == 2).map(|cols| cols.start) {
            stretched[first] += self.value(first).im * x[first + 1];
            stretched[first + 1] -= self.value(first).im * x[first];
        }
        stretched
    }

    /// Tries A V = V Λ on one vector. Inverse iteration can find the same eigenvalue twice, which the trace shows.
    pub fn is_sound(&self, a: &Matrix) -> bool {
        let x = probe(a.rows);
        let mut residual = image(a.view(), &image(self.vectors.view(), &x));
        add_scaled(&mut residual, -1.0, &image(self.vectors.view(), &self.stretched(&x)));
        let excess: f64 = (0..a.rows).map(|at| self.value(at).re - a[(at, at)]).sum();
        let allowed = allowed_residual(a);
        length(&residual) <= 2.0 * allowed && excess.abs() <= a.rows as f64 * allowed
    }

    /// faer's vectors overflow for a defective matrix, and lose digits where eigenvalues are close, since its
    /// substitution neither rescales nor goes by their own size (`evd/mod.rs:701` in 0.24.4). Those are found again.
    fn repaired(mut self, a: &Matrix) -> Self {
        self.scale_to_unit_length();
        let mut residuals = product(a.view(), self.vectors.view());
        // The residuals of nearly parallel vectors can cancel on the probe, or all add up.
        let allowed = allowed_residual(a) / if self.is_sound(a) { 1.0 } else { a.rows as f64 };
        let mut unsound = self.groups();
        unsound.retain(|cols| {
            let c64 { re, im } = self.value(cols.start);
            let block = [re, -im, im, re];
            let block = MatRef::from_column_major_slice(&block, 2, 2).get(..cols.len(), ..cols.len());
            let own = residuals.view_mut().get_mut(.., cols.clone());
            add_product(own, -1.0, self.vectors.view().get(.., cols.clone()), block);
            let residual = length(&residuals.values[cols.start * a.rows..cols.end * a.rows]);
            residual.is_nan() || residual > allowed
        });
        drop(residuals);
        if unsound.is_empty() {
            return self;
        }
        let mut hessenberg = Hessenberg::of(a.clone());
        for cols in unsound {
            hessenberg.find_vector(self.value(cols.start), cols.start, self.vectors.view_mut().get_mut(.., cols));
        }
        self.scale_to_unit_length();
        self
    }

    pub fn into_complex_vectors(mut self) -> [Matrix; 2] {
        let mut imaginary = Matrix::zeros(self.vectors.rows, self.vectors.cols);
        for first in self.groups().into_iter().filter(|cols| cols.len() == 2).map(|cols| cols.start) {
            let [re, im] = self.vectors.two_cols_mut(first, first + 1);
            imaginary.col_mut(first).copy_from_slice(im);
            add_scaled(imaginary.col_mut(first + 1), -1.0, im);
            im.copy_from_slice(re);
        }
        [self.vectors, imaginary]
    }
}

/// The matrix must have been scaled to about 1, by `exponent`. Balancing needs the small entries that this flushes, so it
/// starts from the `original`.
fn of_permuted(a: &Matrix, exponent: i32, original: Matrix, blocks: &[Range<usize>]) -> Result<Eig> {
    let mut balanced = original;
    let exponents = balance(&mut balanced, blocks);
    let is_changed = exponents.iter().any(|&exponent| exponent != 0) && are_finite(&balanced.values);
    let own_exponent = normalise(&mut balanced.values);
    let balanced = std::cell::Cell::new(is_changed.then_some(balanced));
    let by_balancing = || {
        let mut eig = Eig::by_faer(&balanced.take()?, own_exponent - exponent)?;
        eig.groups().iter().for_each(|cols| unbalance(eig.vector_mut(cols), &exponents));
        Some(eig.repaired(a))
    };
    // For a few matrices, balancing makes the residuals worse.
    let as_it_came = || Some(Eig::by_faer(a, 0)?.repaired(a));
    first_sound(&[&by_balancing, &as_it_came], &|eig| eig.is_sound(a))
}

pub fn eig(mut a: Matrix) -> Result<Eig> {
    if is_symmetric(&a) {
        // This keeps the values real and the vectors orthogonal, even where values repeat.
        let exponent = normalise(&mut a.values);
        let Eigh { values, vectors } = Eigh::of(&a)?;
        return Ok(Eig { re: unscaled_list(values, exponent)?, im: vec![0.0; a.rows], vectors, exponent: 0 });
    }
    let widened = bring_into(WIDE, &mut a.values);
    let (order, blocks) = block_triangular(&a);
    a = a.pick_rows(&order).pick_cols(&order);
    let original = a.clone();
    let normalised = normalise(&mut a.values);
    let Eig { re, im, vectors, exponent } = of_permuted(&a, normalised, original, &blocks)?;
    let exponent = widened + normalised + exponent;
    let vectors = vectors.pick_rows(&inverse_of(&order));
    Ok(Eig { re: unscaled_list(re, exponent)?, im: unscaled_list(im, exponent)?, vectors, exponent: 0 })
}
