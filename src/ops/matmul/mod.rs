//! c = activation(alpha · a · b + beta · bias), with NumPy's shape rules.

pub mod arrays;
pub mod cpu;
mod epilogue;
mod gpu;
mod integer;
pub mod mma;
mod operation;
mod product;
mod rule;
pub mod schedule;
mod selection;
mod self_check;

pub use product::{A, B, BIAS, C, Epilogue, Matmul, Order, Precision, Schedule, TAIL, TAIL_CONSTANTS, Term, is_gemv};
pub use rule::Gemm;
