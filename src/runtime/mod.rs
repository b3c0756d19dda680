//! Tensors, and the choice of backend for calls on arrays.

#[cfg(feature = "tensors")]
pub mod planner;
pub mod routing;

#[cfg(target_arch = "wasm32")]
pub mod calibrate;
#[cfg(all(target_arch = "wasm32", feature = "tensors"))]
pub mod tensor;
