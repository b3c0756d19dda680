mod kept;
mod queue;
mod read;
mod task;
mod tensors;
mod words;

pub use tensors::CpuTensors;
