//! Matrix multiplication on WebGPU and wasm SIMD. Arguments become a [`problem::Problem`], [`plan`] turns
//! that into blocks and dispatches, and `gpu` or `cpu` runs them. See `docs/architecture.md`.

pub mod error;
pub mod plan;
pub mod problem;
pub mod ranking;
pub mod shape;

#[cfg(target_arch = "wasm32")]
pub mod arrays;
#[cfg(target_arch = "wasm32")]
mod cpu;
#[cfg(target_arch = "wasm32")]
pub mod gpu;
#[cfg(target_arch = "wasm32")]
pub mod host;
#[cfg(target_arch = "wasm32")]
mod tensor;
#[cfg(target_arch = "wasm32")]
mod web;

#[cfg(all(target_arch = "wasm32", not(target_feature = "simd128")))]
compile_error!("wasm SIMD is off: unset RUSTFLAGS, which replaces the flags in .cargo/config.toml");
