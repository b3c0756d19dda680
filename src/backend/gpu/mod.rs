//! Runs plans on a WebGPU device. Nothing here blocks: work is queued, and each outcome is a `Completion`.

mod batch;
mod bind_groups;
mod breadcrumbs;
mod buffer;
mod device;
mod download;
#[cfg(feature = "tensors")]
mod error_flags;
mod executor;
mod interop;
mod launcher;
mod pipelines;
#[cfg(feature = "tensors")]
mod plans;
mod poller;
mod pool;
mod raw;
mod self_check;
mod shared_profile;
mod stream;
mod submitter;
#[cfg(feature = "tensors")]
mod tensors;
mod throughput;
mod tuner;
mod upload;

pub use executor::{Features, Gpu};
pub use stream::first_shader;
#[cfg(feature = "tensors")]
pub use tensors::GpuTensors;
