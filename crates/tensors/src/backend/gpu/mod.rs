mod error_flags;
mod plans;
mod tensors;

pub use tensors::GpuTensors;
