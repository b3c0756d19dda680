//! What everything else is stated in. Nothing here knows of a device or of JavaScript.

pub mod cache;
pub mod dtype;
pub mod error;
pub mod key;
pub mod layout;
pub mod memory;
pub mod partition;
pub mod ranges;
pub mod shape;
pub mod simd;
pub mod stopwatch;

/// Calls on arrays use only f32 and a few functions. Each use of this lets the compiler leave the rest out of their module.
pub const HAS_TENSORS: bool = cfg!(feature = "tensors");

#[cfg(all(target_arch = "wasm32", not(target_feature = "simd128")))]
compile_error!("wasm SIMD is off: unset RUSTFLAGS, which replaces the flags in .cargo/config.toml");
