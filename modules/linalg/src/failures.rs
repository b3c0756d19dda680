//! Tells JavaScript of progress, and of a failure. `src/js/linalg/failures.ts` words each of those.

use tilemul_linalg::failure::{Entry, Failure};

#[link(wasm_import_module = "failures")]
unsafe extern "C" {
    pub safe fn out_of_memory();
    pub safe fn not_finite(row: usize, col: usize, value: f64);
    safe fn not_symmetric(row: usize, col: usize, value: f64, mirrored: f64);
    safe fn not_triangular(row: usize, col: usize, value: f64);
    safe fn singular(condition: f64);
    safe fn not_positive_definite(row: usize);
    safe fn no_convergence();
    safe fn overflow();
}

#[link(wasm_import_module = "notes")]
unsafe extern "C" {
    /// These follow a failure, and say where it was. By default that is the first input.
    pub safe fn in_input(index: usize);
    pub safe fn in_matrix(index: usize);
    pub safe fn progress(done: f64);
}

/// This stands for a failure that JavaScript has been told of.
pub struct Reported;

impl From<Failure> for Reported {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::NotSymmetric { entry: Entry { row, col, value }, mirrored } => {
                not_symmetric(row, col, value, mirrored)
            }
            Failure::NotTriangular(Entry { row, col, value }) => not_triangular(row, col, value),
            Failure::Singular { condition } => singular(condition),
            Failure::NotPositiveDefinite { row } => not_positive_definite(row),
            Failure::NoConvergence => no_convergence(),
            Failure::Overflow => overflow(),
        }
        Self
    }
}
