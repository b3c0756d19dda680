//! What `src/js/worker.ts` calls. A worker has no glue, so these take and give only addresses.

use crate::core::memory::zeroed;
use crate::ops::matmul::cpu::blocks::{MAX_ELEMENTS, MAX_OUTPUTS};
use crate::ops::matmul::cpu::job::{self, HEADER_WORDS};
use std::{cell::RefCell, ptr::null_mut};

thread_local! {
    /// The sums, then the job.
    static MEMORY: RefCell<Vec<f32>> = RefCell::new(zeroed(MAX_OUTPUTS + HEADER_WORDS + MAX_ELEMENTS).unwrap_or_default());
}

/// Where to put a job, or 0 if there is no memory for one.
#[unsafe(no_mangle)]
extern "C" fn worker_job() -> *mut f32 {
    MEMORY.with_borrow_mut(|memory| memory.get_mut(MAX_OUTPUTS..).map_or(null_mut(), <[f32]>::as_mut_ptr))
}

/// Where the sums are, or 0 if the memory ran out.
#[unsafe(no_mangle)]
extern "C" fn worker_multiply() -> *mut f32 {
    MEMORY.with_borrow_mut(|memory| {
        let (sums, job) = memory.split_at_mut(MAX_OUTPUTS);
        job::compute(job, sums).map_or(null_mut(), |()| sums.as_mut_ptr())
    })
}
