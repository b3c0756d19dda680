//! Notes when memory runs out. faer then traps, and the caller must tell that from a bug.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static HAS_RUN_OUT: AtomicBool = AtomicBool::new(false);

struct Watched;

#[global_allocator]
static ALLOCATOR: Watched = Watched;

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let address = unsafe { System.alloc(layout) };
        HAS_RUN_OUT.store(address.is_null(), Relaxed);
        address
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        unsafe { System.dealloc(address, layout) }
    }
}

/// Rust refuses an allocation of 2 GiB or more without asking the allocator.
pub fn note_refusal() -> ! {
    HAS_RUN_OUT.store(true, Relaxed);
    std::process::abort()
}

#[unsafe(no_mangle)]
extern "C" fn has_run_out() -> bool {
    HAS_RUN_OUT.load(Relaxed)
}
