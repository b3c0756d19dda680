//! Matrix multiplication on WebGPU and wasm SIMD. The interface is JavaScript's: what is public here is
//! public for the tests. See `docs/architecture.md`.

pub mod backend;
pub mod core;
pub mod kernel;
pub mod ops;
pub mod runtime;
pub mod shaders;

#[cfg(target_arch = "wasm32")]
mod bindings;
#[cfg(target_arch = "wasm32")]
pub mod host;

#[cfg(all(target_arch = "wasm32", not(target_feature = "simd128")))]
compile_error!("wasm SIMD is off: unset RUSTFLAGS, which replaces the flags in .cargo/config.toml");
