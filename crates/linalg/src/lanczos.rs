//! The largest eigenvalues of a symmetric operator and their vectors, by the block Lanczos method. Each block is made
//! orthogonal to all the earlier ones, and there are no restarts, since a long run is left to the full decomposition.

use crate::check::Noise;
use crate::eigh::Eigh;
use crate::matrix::Matrix;
use crate::product::{add_product, product};
use crate::qr::orthonormal_basis;
use crate::vector::{add_scaled, larger, largest, length};

/// This many vectors fill the product's kernel.
const BLOCK: usize = 6;
/// A run that reaches this share of the size has cost about a quarter of the full decomposition.
const MOST_SHARE: usize = 3;
/// These are shares of the operator's norm.
const TOLERANCE: f64 = 8.0 * f64::EPSILON;
const CLUSTER_WIDTH: f64 = 1e-10;
/// The small problem is solved again when it has grown by this factor, so all its solutions cost as much as three.
const GROWTH_BETWEEN_TESTS: f64 = 1.15;

/// Takes the fraction done.
pub type Report<'a> = &'a dyn Fn(f64);

pub struct Operator<'a> {
    pub size: usize,
    /// Takes vectors as rows, and gives their images as rows. In that form a product reads a large matrix where it lies.
    pub apply: &'a dyn Fn(&Matrix) -> Matrix,
    pub report: Report<'a>,
}

pub struct Leading {
    /// These fall. Past the count that was asked for, there are some that have not converged.
    pub values: Vec<f64>,
    pub vectors: Matrix,
    pub norm: f64,
}

/// Whether a run has room to converge.
pub fn suits(size: usize, count: usize) -> bool {
    4 * count + 2 * BLOCK <= size / MOST_SHARE
}

impl Operator<'_> {
    /// Gives nothing if the run would be long. The operator's norm must be about 1 or more, unless it is 0.
    pub fn leading(&self, count: usize) -> Option<Leading> {
        let found = self.run(count, BLOCK)?;
        // A block finds only as many copies of a value as it has vectors.
        let is_cluster = |values: &[f64]| values[0] - values[BLOCK - 1] <= CLUSTER_WIDTH * found.norm;
        if count > BLOCK && found.values[..count].windows(BLOCK).any(is_cluster) {
            self.run(count, count)
        } else {
            Some(found)
        }
    }

    fn run(&self, count: usize, width: usize) -> Option<Leading> {
        let most = self.size / MOST_SHARE;
        let mut noise = Noise::default();
        let mut block =
            orthonormal_basis(Matrix { values: noise.take(self.size * width), rows: self.size, cols: width });
        let mut basis = Matrix::zeros(self.size, 0);
        // This is the operator in the basis.
        let mut projected = Matrix::default();
        let mut next_test = count + width;
        loop {
            let first = basis.cols;
            basis.append(&block);
            let images = (self.apply)(&block.transposed());
            let (weights, mut rest) = project_out(&basis, images);
            projected = projected.resized(basis.cols, basis.cols);
            for col in first..basis.cols {
                for row in 0..=col {
                    projected[(row, col)] = weights[(col - first, row)];
                    projected[(col, row)] = weights[(col - first, row)];
                }
            }

            let is_last = basis.cols + width > most;
            if basis.cols >= next_test || is_last {
                next_test = (basis.cols as f64 * GROWTH_BETWEEN_TESTS) as usize;
                let small = Eigh::of(&projected).ok()?;
                let norm = largest(&small.values);
                let falling: Vec<usize> = (0..basis.cols).rev().take(count + BLOCK.max(count / 2)).collect();
                let mixtures = small.vectors.pick_cols(&falling);
                let residuals = product(rest.view(), mixtures.view().get(first.., ..count));
                let residual = residuals.columns().map(length).fold(0.0, larger);
                if residual <= TOLERANCE * norm {
                    let values = falling.iter().map(|&at| small.values[at]).collect();
                    return Some(Leading { values, vectors: product(basis.view(), mixtures.view()), norm });
                }
                // The digits come at a fairly even pace.
                (self.report)(((residual / norm).ln() / TOLERANCE.ln()).clamp(0.0, 1.0));
            }
            if is_last {
                return None;
            }

            // Images that the basis holds already leave nothing. Noise at the level of rounding gives new directions.
            for col in 0..width {
                let level = f64::EPSILON * larger(f64::EPSILON, length(projected.col(first + col)));
                add_scaled(rest.col_mut(col), level / (self.size as f64).sqrt(), &noise.take(self.size));
            }
            block = orthonormal_basis(project_out(&basis, orthonormal_basis(rest).transposed()).1);
        }
    }
}

/// Takes vectors as rows. Gives their coordinates in a basis as rows, and what is left of them as columns.
fn project_out(basis: &Matrix, mut rows: Matrix) -> (Matrix, Matrix) {
    let weights = product(rows.view(), basis.view());
    add_product(rows.view_mut(), -1.0, weights.view(), basis.view().transpose());
    (weights, rows.into_transposed())
}
