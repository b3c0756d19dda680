//! Householder reflections, I − v vᵀ / tau, and their products. Each v is stored whole, with its zeros and its 1, so a
//! block of them is applied by plain products.

use crate::matrix::{Matrix, col_of, col_of_mut};
use crate::product::{add_product, inner_products, product};
use crate::scaling::NEGLIGIBLE;
use crate::sharing::{by_blocks, pass, work_of};
use crate::triangle::Triangle;
use crate::vector::{add_scaled, dot, largest};
use faer::linalg::householder::make_householder_in_place;
use faer::prelude::ReborrowMut;
use faer::{ColMut, MatMut, MatRef};
use tilemul_team::for_each;

const BLOCK: usize = 48;
/// With fewer reflections or columns than this, a block costs more than it saves.
const LEAST_BLOCKED: usize = 8;
/// Threads share the columns of a matrix that has this many, and else the rows.
const LEAST_WIDE: usize = 192;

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
        let in_order = |step: usize, steps: usize| if transposes { step } else { steps - 1 - step };
        if count.min(b.ncols()) < LEAST_BLOCKED {
            return by_blocks(pass(count * b.nrows() * b.ncols()), b, &|_, mut b| {
                (0..count).for_each(|step| self.apply_one(in_order(step, count), b.rb_mut()));
            });
        }
        let mut triangles = vec![Matrix::default(); count.div_ceil(BLOCK)];
        let make = |(index, triangle): (usize, &mut Matrix)| *triangle = self.block(index).triangle();
        for_each(work_of([b.nrows(), count, count.min(BLOCK)]), triangles.iter_mut().enumerate(), &make);
        let is_narrow = b.ncols() < LEAST_WIDE;
        let apply_all = |_, mut b: MatMut<f64>| {
            for index in (0..triangles.len()).map(|step| in_order(step, triangles.len())) {
                let rows = b.rb_mut().get_mut(index * BLOCK.., ..);
                self.block(index).apply_block(&triangles[index], rows, transposes, is_narrow);
            }
        };
        if is_narrow {
            apply_all(0, b.rb_mut())
        } else {
            by_blocks(work_of([b.nrows(), b.ncols(), count]), b, &apply_all)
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
        for index in (0..self.taus.len().div_ceil(BLOCK)).rev() {
            self.block(index).apply(q.view_mut().get_mut(index * BLOCK.., index * BLOCK..), false);
        }
        q
    }

    fn apply_one(self, index: usize, mut b: MatMut<f64>) {
        let tau = self.taus[index];
        let vector = &col_of(self.vectors, index)[index..];
        for col in (0..b.ncols()).filter(|_| tau.is_finite()) {
            let column = &mut col_of_mut(&mut b, col)[index..];
            add_scaled(column, -dot(vector, column) / tau, vector);
        }
    }

    /// Gives some of the reflections, without the rows that they leave alone.
    fn block(self, index: usize) -> Self {
        let own = index * BLOCK..self.taus.len().min((index + 1) * BLOCK);
        Self { vectors: self.vectors.get(own.start.., own.clone()), taus: &self.taus[own] }
    }

    /// The product is I − V T⁻¹ Vᵀ, where T is the upper triangle of Vᵀ V with the taus on its diagonal.
    fn triangle(self) -> Matrix {
        let mut triangle = inner_products(self.vectors, self.vectors);
        self.taus.iter().enumerate().for_each(|(at, &tau)| triangle[(at, at)] = tau);
        triangle
    }

    fn apply_block(self, triangle: &Matrix, b: MatMut<f64>, transposes: bool, is_narrow: bool) {
        let Self { vectors, taus } = self;
        if taus.iter().any(|tau| tau.is_finite()) {
            let mut weights =
                if is_narrow { inner_products(vectors, b.as_ref()) } else { product(vectors.transpose(), b.as_ref()) };
            Triangle::upper(triangle.view()).solve(weights.view_mut(), transposes);
            add_product(b, -1.0, vectors, weights.view());
        }
    }
}

/// The reflections of a reduction, which lie in the columns of a matrix.
pub struct Stored {
    pub vectors: Matrix,
    pub taus: Vec<f64>,
    /// The reflections leave this many rows at the top alone.
    pub skipped: usize,
}

impl Stored {
    pub fn apply(&self, b: MatMut<f64>) {
        let reflections = Reflections { vectors: self.vectors.view().get(self.skipped.., ..), taus: &self.taus };
        reflections.apply(b.get_mut(self.skipped.., ..), false);
    }
}
