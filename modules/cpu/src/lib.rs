//! The module for `matmul` and `add` on the CPU. It links no GPU code and no tensors, and its workers share only products.
#![cfg(target_arch = "wasm32")]

use tilemul_arithmetic::product::cpu::ProductKernel;

#[unsafe(no_mangle)]
extern "C" fn worker_run() -> *const f32 {
    tilemul_cpu::worker::run(|mut words| {
        words.word();
        Box::new(ProductKernel::read(&mut words))
    })
}
