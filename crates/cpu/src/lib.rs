//! Runs operations in wasm memory, on this thread and on workers. It has no GPU code.
#![cfg(target_arch = "wasm32")]

mod broadcast;
pub mod exports;
mod kernel_choice;
pub mod store;
mod stream;
pub mod threads;
pub mod worker;
