//! The full module, which adds the exports for tensors to those of both backends. Its interface is JavaScript's: see
//! `docs/architecture.md`.
#![cfg(target_arch = "wasm32")]

mod handles;
mod heap;
mod operations;
mod sizes;
mod tensor;
mod tuning;

#[unsafe(no_mangle)]
extern "C" fn worker_run() -> *const f32 {
    tilemul_cpu::worker::run(tilemul_ops::shared::read_kernel)
}
