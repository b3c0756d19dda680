//! Reports when memory runs out. Rust then traps, and the caller must tell that from a bug.

use crate::failures::out_of_memory;
use std::alloc::{GlobalAlloc, Layout, System};

struct Watched;

#[global_allocator]
static ALLOCATOR: Watched = Watched;

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let address = unsafe { System.alloc(layout) };
        if address.is_null() {
            out_of_memory();
        }
        address
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        unsafe { System.dealloc(address, layout) }
    }
}
