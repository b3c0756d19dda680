//! What `src/js/workers/script.ts` calls. A worker has no glue, so these take and give only numbers.

use std::cell::RefCell;
use std::ptr::{null, null_mut};
use tilemul_arithmetic::worker::{ReadKernel, Worker};
use tilemul_core::memory::zeroed;

thread_local! {
    static JOB: RefCell<Vec<f32>> = const { RefCell::new(Vec::new()) };
    static WORKER: RefCell<Worker> = RefCell::default();
}

/// Gives where to put a job, or 0 if there is no memory for it.
#[unsafe(no_mangle)]
extern "C" fn worker_job(words: usize) -> *mut f32 {
    JOB.with_borrow_mut(|job| {
        if job.len() < words {
            *job = zeroed(words.next_power_of_two()).unwrap_or_default();
        }
        if job.is_empty() { null_mut() } else { job.as_mut_ptr() }
    })
}

/// Gives where the results are, or 0 if the memory ran out. Each module exports this as `worker_run`.
pub fn run(kernel: ReadKernel) -> *const f32 {
    JOB.with_borrow(|job| WORKER.with_borrow_mut(|worker| worker.run(job, kernel).map_or(null(), <[f32]>::as_ptr)))
}
