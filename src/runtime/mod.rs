//! Tensors, streamed calls on arrays, and the choice of backend for those.

pub mod routing;

#[cfg(target_arch = "wasm32")]
pub mod arrays;
#[cfg(target_arch = "wasm32")]
pub mod tensor;
