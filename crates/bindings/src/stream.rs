//! Runs a call on arrays on either backend.

use tilemul_core::error::Result;
use tilemul_gpu::Gpu;
use tilemul_host::Pending;
use tilemul_host::array_call::{ArrayCall, Attempt};
use tilemul_ops::operation::Divisible;

/// With no GPU, it runs on the CPU.
pub fn stream<'a>(
    gpu: Option<&'a Gpu>,
    operation: &'a dyn Divisible,
    call: &'a ArrayCall,
    attempt: &'a Attempt,
) -> Pending<'a> {
    match gpu {
        _ if operation.layout().outputs() == 0 => Box::pin(async { Result::Ok(()) }),
        Some(gpu) => Box::pin(gpu.stream(operation, call, attempt)),
        None => {
            let parts = operation.cpu_parts(tilemul_cpu::threads_for_arrays(attempt.workers));
            Box::pin(tilemul_cpu::stream(parts, operation.cost(), call, attempt))
        }
    }
}
