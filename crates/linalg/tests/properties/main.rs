//! Properties of each routine, on seeded matrices of the kinds that people have. `ROUNDS=100 cargo test` tries that many
//! times as many.

mod checks;
mod factorisations;
mod least_squares;
mod matrices;
mod memory;
mod ratios;
mod systems;
