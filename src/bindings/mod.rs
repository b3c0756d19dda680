//! The exports that `src/js` calls. It has checked types already, so sizes are non-negative integers. No export
//! is `async`, since that would hold its borrows until it ends.

mod call;
mod convert;
mod engine;
#[cfg(feature = "tensors")]
mod handles;
#[cfg(feature = "tensors")]
mod heap;
#[cfg(feature = "tensors")]
mod operations;
#[cfg(debug_assertions)]
mod panics;
#[cfg(feature = "tensors")]
mod tensor;
#[cfg(feature = "tensors")]
mod tuning;
mod worker;
