//! Matrix multiplication on WebGPU and wasm SIMD. See `docs/architecture.md`.

pub mod core;
pub mod plan;
pub mod problem;
pub mod ranking;

#[cfg(target_arch = "wasm32")]
pub mod backend;
#[cfg(target_arch = "wasm32")]
mod bindings;
#[cfg(target_arch = "wasm32")]
mod cpu;
#[cfg(target_arch = "wasm32")]
pub mod host;
#[cfg(target_arch = "wasm32")]
pub mod runtime;

#[cfg(all(target_arch = "wasm32", not(target_feature = "simd128")))]
compile_error!("wasm SIMD is off: unset RUSTFLAGS, which replaces the flags in .cargo/config.toml");
