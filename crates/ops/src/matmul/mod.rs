//! The GPU's side of a product.

mod epilogue;
mod gpu;
mod integer;
pub mod mma;
mod operation;
mod product;
pub mod schedule;
mod selection;
mod self_check;

pub use product::{Matmul, Order, Schedule};
