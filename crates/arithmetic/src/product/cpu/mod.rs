//! The CPU twin of a product.

mod coded_dot;
mod gemm;
mod gemv;
mod pack;
pub mod partition;
mod product;
mod skinny;

pub use product::{ProductKernel, VERSIONS, accumulate};
