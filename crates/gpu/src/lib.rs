//! Runs plans on a WebGPU device. Nothing here blocks: work is queued, and each outcome is a `Completion`.
#![cfg(target_arch = "wasm32")]

pub mod batch;
mod bind_groups;
mod breadcrumbs;
pub mod buffer;
mod device;
pub mod download;
mod executor;
pub mod exports;
pub mod interop;
pub mod launcher;
mod pipelines;
mod poller;
pub mod pool;
mod raw;
mod self_check;
mod shared_profile;
mod stream;
pub mod submitter;
mod substitutes;
mod throughput;
mod tuner;
pub mod upload;

pub use executor::{Features, Gpu};
