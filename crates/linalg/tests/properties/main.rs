//! Properties of each routine, on seeded matrices of the kinds that people have. `ROUNDS=100 cargo test` tries that many
//! times as many.

mod checks;
mod factorisations;
mod few;
mod functions;
mod least_squares;
mod matrices;
mod memory;
mod ratios;
mod systems;
mod threads;

use tilemul_linalg::eigh::{Eigh, Wanted};
use tilemul_linalg::{Precision, failure::Result, matrix::Matrix};

/// Gives all the values.
fn eigh(a: Matrix, precision: Precision) -> Result<Eigh> {
    let all = Wanted::all(a.rows);
    tilemul_linalg::eigh::eigh(a, precision, all)
}
