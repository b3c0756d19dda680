//! Wasm memory: it grows in large steps, and keeps a reserve for when it cannot grow.
//!
//! Rust aborts when a small allocation fails, which would leave the module unusable. So a failure is served from
//! the reserve, and whatever would use more memory asks `room` first.

use crate::shortage;
use core::arch::wasm32::memory_size;
use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};
use tilemul_core::error::{Result, error};

const PAGE_BYTES: usize = 1 << 16;
const RESERVE: Layout = Layout::new::<[u64; 1 << 19]>();

static HELD: AtomicPtr<u8> = AtomicPtr::new(null_mut());
static PAGES: AtomicUsize = AtomicUsize::new(0);

/// Queuing an operation makes and frees a dozen small allocations, so some of each size are kept at hand.
const SPARE_UNIT: usize = 32;
const SPARE_SIZES: usize = 48;
const MAX_SPARES: usize = 512;

/// These are the first allocation of a list, in which each starts with the next one's address, and the list's length.
static SPARES: [(AtomicPtr<u8>, AtomicUsize); SPARE_SIZES] =
    [const { (AtomicPtr::new(null_mut()), AtomicUsize::new(0)) }; SPARE_SIZES];

/// Gives what is really allocated for a layout, and the list for such allocations if they are small.
fn rounded(layout: Layout) -> (Layout, Option<&'static (AtomicPtr<u8>, AtomicUsize)>) {
    let units = layout.size().div_ceil(SPARE_UNIT);
    match (SPARES.get(units), Layout::from_size_align(units.wrapping_mul(SPARE_UNIT), 8)) {
        (Some(spares), Ok(small)) if layout.align() <= 8 => (small, Some(spares)),
        _ => (layout, None),
    }
}

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// Each growth costs the engine a garbage collection, so one is made to last: the heap keeps what it is given back.
#[cold]
fn grow_ahead() {
    if let Ok(ahead) = Layout::from_size_align(memory_size(0) / 4 * PAGE_BYTES, 8) {
        // SAFETY: the size is not zero, and the allocation is freed as it was allocated.
        unsafe {
            let allocation = std::hint::black_box(System.alloc(ahead));
            if !allocation.is_null() {
                System.dealloc(allocation, ahead);
            }
        }
    }
    PAGES.store(memory_size(0), Relaxed);
}

/// Returns whether there was a reserve that could serve an allocation of this size.
#[cold]
fn spend_reserve(bytes: usize) -> bool {
    let held = if bytes <= RESERVE.size() { HELD.swap(null_mut(), Relaxed) } else { null_mut() };
    if !held.is_null() {
        // SAFETY: `room` allocated it with this layout, and it is no longer held.
        unsafe { System.dealloc(held, RESERVE) };
        shortage::give_back(RESERVE.size());
    }
    !held.is_null()
}

#[inline(always)]
fn attempt(bytes: usize, allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let allocate = || if shortage::refuses(bytes) { null_mut() } else { allocate() };
    let allocation = allocate();
    if allocation.is_null() {
        return if spend_reserve(bytes) { allocate() } else { allocation };
    }
    if memory_size(0) != PAGES.load(Relaxed) && bytes < memory_size(0) / 4 * PAGE_BYTES {
        grow_ahead();
    }
    allocation
}

// SAFETY: every allocation comes from `System` with its rounded layout, and goes back to it with the same. One in a
// list of spares is unused, and has room for an address. The module has one thread.
unsafe impl GlobalAlloc for Allocator {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (layout, spares) = rounded(layout);
        if let Some((first, count)) = spares.filter(|(_, count)| count.load(Relaxed) > 0 && !shortage::is_planned()) {
            count.fetch_sub(1, Relaxed);
            return first.swap(unsafe { first.load(Relaxed).cast::<*mut u8>().read() }, Relaxed);
        }
        attempt(layout.size(), || unsafe { System.alloc(layout) })
    }

    unsafe fn realloc(&self, allocation: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        let (old, new) =
            (rounded(layout).0, rounded(unsafe { Layout::from_size_align_unchecked(bytes, layout.align()) }));
        if old == new.0 {
            return allocation;
        }
        if new.1.is_none() && old == layout {
            return attempt(bytes, || unsafe { System.realloc(allocation, layout, bytes) });
        }
        unsafe {
            let moved = self.alloc(new.0);
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(allocation, layout.size().min(bytes));
                self.dealloc(allocation, layout);
            }
            moved
        }
    }

    #[inline(never)]
    unsafe fn dealloc(&self, allocation: *mut u8, layout: Layout) {
        shortage::give_back(rounded(layout).0.size());
        match rounded(layout) {
            (_, Some((first, count))) if count.load(Relaxed) < MAX_SPARES => {
                count.fetch_add(1, Relaxed);
                unsafe { allocation.cast::<*mut u8>().write(first.swap(allocation, Relaxed)) }
            }
            (layout, _) => unsafe { System.dealloc(allocation, layout) },
        }
    }
}

/// An error while the reserve is spent and cannot be made good.
pub fn room() -> Result {
    if HELD.load(Relaxed).is_null() && !shortage::refuses(RESERVE.size()) {
        // SAFETY: the size is not zero.
        HELD.store(unsafe { System.alloc(RESERVE) }, Relaxed);
    }
    if HELD.load(Relaxed).is_null() { Err(error!(OutOfMemory, "wasm memory is full")) } else { Ok(()) }
}
