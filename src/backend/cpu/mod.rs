//! Runs operations in wasm memory, on this thread and on workers.

mod broadcast;
#[cfg(feature = "tensors")]
mod kept;
mod kernel_choice;
#[cfg(feature = "tensors")]
mod queue;
#[cfg(feature = "tensors")]
mod read;
mod store;
mod stream;
#[cfg(feature = "tensors")]
mod task;
#[cfg(feature = "tensors")]
mod tensors;
mod threads;
#[cfg(feature = "tensors")]
mod words;

pub use stream::Cpu;
#[cfg(feature = "tensors")]
pub use tensors::CpuTensors;
