//! Tensors, streamed calls on arrays, and the choice of backend for those.

pub mod routing;
pub mod stopwatch;

#[cfg(target_arch = "wasm32")]
pub mod arrays;
#[cfg(target_arch = "wasm32")]
pub mod tensor;
