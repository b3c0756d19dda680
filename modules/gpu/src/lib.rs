//! The module for `matmul` and `add` on the GPU. It links no tensors and no workers.
#![cfg(target_arch = "wasm32")]

pub use tilemul_gpu::exports::Engine;
