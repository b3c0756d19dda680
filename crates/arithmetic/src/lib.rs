//! Products and element-wise maths: their shape rules, their CPU kernels, and how threads share those. It has no GPU
//! code, so a module can multiply without any.

pub mod activation;
pub mod elementwise;
pub mod expression;
pub mod job;
pub mod parts;
pub mod product;
pub mod worker;
