//! c = activation(alpha · a · b + beta · bias), with NumPy's shape rules.

pub mod arrays;
pub mod cpu;
mod definition;
mod rule;

pub use definition::*;
pub use rule::Gemm;
