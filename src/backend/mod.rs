//! Where operations run and tensors live. Nothing here names an operation.

pub mod rules;

#[cfg(target_arch = "wasm32")]
pub mod array_call;
#[cfg(target_arch = "wasm32")]
pub mod cpu;
#[cfg(target_arch = "wasm32")]
pub mod gpu;
#[cfg(target_arch = "wasm32")]
pub mod interface;
#[cfg(target_arch = "wasm32")]
mod semaphore;
