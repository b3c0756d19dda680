//! Householder reflections, I − v vᵀ / tau, and their products. Each v is stored whole, with its zeros and its 1, so a
//! block of them is applied by plain products.

use crate::matrix::{Matrix, col_of, col_of_mut};
use crate::product::{add_product, product};
use crate::scaling::NEGLIGIBLE;
use crate::triangle::Triangle;
use crate::vector::{add_scaled, dot, largest};
use faer::linalg::householder::make_householder_in_place;
use faer::prelude::ReborrowMut;
use faer::{ColMut, MatMut, MatRef};

const BLOCK: usize = 48;
/// With fewer reflections or columns than this, a block costs more than it saves.
const LEAST_BLOCKED: usize = 8;

/// Overwrites a column with the vector that reflects it onto its first axis. Gives its value on that axis, and tau.
#[inline(never)]
pub fn make_reflection(column: &mut [f64]) -> (f64, f64) {
    let (head, tail) = column.split_first_mut().expect("the column has a first entry");
    let tau = make_householder_in_place(head, ColMut::from_slice_mut(tail)).tau;
    if tau.is_infinite() {
        tail.fill(0.0);
    }
    (std::mem::replace(head, 1.0), tau)
}

/// The rounding errors of repeated columns repeat too, and so shrink at each step until they are subnormal and slow. This
/// ends that in a matrix that has been scaled to about 1.
pub fn flush_if_negligible(column: &mut [f64]) {
    if largest(column) < NEGLIGIBLE {
        column.fill(0.0);
    }
}

/// A product of reflections, in which vector i has its 1 in row i.
#[derive(Clone, Copy)]
pub struct Reflections<'a> {
    pub vectors: MatRef<'a, f64>,
    pub taus: &'a [f64],
}

impl Reflections<'_> {
    /// Multiplies a column-major matrix by the product, or by its transpose.
    #[inline(never)]
    pub fn apply(self, mut b: MatMut<f64>, transposes: bool) {
        let count = self.taus.len();
        let width = if count.min(b.ncols()) < LEAST_BLOCKED { 1 } else { BLOCK };
        let blocks = count.div_ceil(width);
        for step in 0..blocks {
            let first = width * if transposes { step } else { blocks - 1 - step };
            self.apply_block(first, width, b.rb_mut(), transposes);
        }
    }

    /// Gives the coordinates of some columns along as many of the product's columns as there are reflections.
    pub fn project(self, mut b: Matrix) -> Matrix {
        self.apply(b.view_mut(), true);
        if b.rows == self.taus.len() { b } else { b.resized(self.taus.len(), b.cols) }
    }

    pub fn expand(self, cols: usize) -> Matrix {
        let mut q = Matrix::identity(self.vectors.nrows(), cols);
        // A block leaves the identity's columns before it as they are.
        for first in (0..self.taus.len()).step_by(BLOCK).rev() {
            let end = self.taus.len().min(first + BLOCK);
            let block = Reflections { vectors: self.vectors.get(first.., first..end), taus: &self.taus[first..end] };
            block.apply(q.view_mut().get_mut(first.., first..), false);
        }
        q
    }

    fn apply_block(self, first: usize, width: usize, b: MatMut<f64>, transposes: bool) {
        let end = self.taus.len().min(first + width);
        let taus = &self.taus[first..end];
        let vectors = self.vectors.get(first.., first..end);
        let mut b = b.get_mut(first.., ..);
        if taus.iter().all(|tau| tau.is_infinite()) {
            return;
        }
        if let [tau] = taus {
            let vector = col_of(vectors, 0);
            for col in 0..b.ncols() {
                let column = col_of_mut(&mut b, col);
                add_scaled(column, -dot(vector, column) / tau, vector);
            }
            return;
        }
        // The block is I − V T⁻¹ Vᵀ, where T is the upper triangle of Vᵀ V with the taus on its diagonal.
        let mut t = product(vectors.transpose(), vectors);
        taus.iter().enumerate().for_each(|(at, &tau)| t[(at, at)] = tau);
        let mut weights = product(vectors.transpose(), b.as_ref());
        Triangle::upper(t.view()).solve(weights.view_mut(), transposes);
        add_product(b, -1.0, vectors, weights.view());
    }
}

/// The reflections that faer's reductions leave below a diagonal of their matrix.
pub struct Stored {
    vectors: Matrix,
    taus: Vec<f64>,
    /// The reflections leave this many rows at the top alone.
    skipped: usize,
}

impl Stored {
    pub fn new(mut vectors: Matrix, taus: Vec<f64>, skipped: usize) -> Self {
        for col in 0..taus.len() {
            vectors.col_mut(col)[..col + skipped].fill(0.0);
            vectors[(col + skipped, col)] = 1.0;
        }
        Self { vectors, taus, skipped }
    }

    pub fn apply(&self, b: MatMut<f64>) {
        let reflections = Reflections { vectors: self.vectors.view().get(self.skipped.., ..), taus: &self.taus };
        reflections.apply(b.get_mut(self.skipped.., ..), false);
    }
}
