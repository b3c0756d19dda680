//! Dense linear algebra in f64. It has no JavaScript in it, so its properties are tested natively.
//!
//! It is built for speed, so helpers with many callers are marked `inline(never)` to keep the download small.
//!
//! Every function but the product takes finite matrices whose shapes fit, of any scale.

pub mod check;
pub mod cholesky;
pub mod eig;
pub mod eigh;
pub mod expm;
pub mod failure;
pub mod least_squares;
pub mod lu;
pub mod matrix;
pub mod mixed;
pub mod pca;
pub mod product;
pub mod qr;
pub mod solve;
pub mod svd;

mod balance;
mod condition;
mod elimination;
mod lanczos;
mod matching;
mod merge;
mod pivoted_qr;
mod reduction;
mod reflections;
mod rotation;
mod scaling;
mod secular;
mod sharing;
mod symmetry;
mod triangle;
mod vector;

pub use lanczos::Report;
pub use symmetry::Precision;
