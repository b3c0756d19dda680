//! The module for `matmul` and `add` on arrays. It links no tensors, and its workers share only products.
#![cfg(target_arch = "wasm32")]

use tilemul_arithmetic::product::cpu::ProductKernel;

#[unsafe(no_mangle)]
extern "C" fn worker_run() -> *const f32 {
    tilemul_bindings::worker::run(|mut words| {
        words.word();
        Box::new(ProductKernel::read(&mut words))
    })
}
