//! Where tensors are stored and their operations run.

mod cpu;
mod gpu;
pub mod interface;

pub use cpu::CpuTensors;
pub use gpu::GpuTensors;
