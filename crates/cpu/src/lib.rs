//! Runs operations in wasm memory, on this thread and on workers. It has no GPU code, and names no operation.
#![cfg(target_arch = "wasm32")]

mod broadcast;
mod kernel_choice;
pub mod store;
mod stream;
pub mod threads;

pub use stream::{stream, threads_for_arrays};
