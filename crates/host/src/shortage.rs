//! Lets a test make memory run out at any allocation. A release build has none of this.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const NEVER: usize = usize::MAX;

/// These count the allocations until memory runs out, and the bytes that have been freed and not taken again since.
static COUNTDOWN: AtomicUsize = AtomicUsize::new(NEVER);
static FREE_BYTES: AtomicUsize = AtomicUsize::new(0);

/// After so many allocations, memory can grow no more. Gives how many of the last countdown were left.
#[cfg(debug_assertions)]
pub fn run_out_after(allocations: Option<usize>) -> usize {
    FREE_BYTES.store(0, Relaxed);
    COUNTDOWN.swap(allocations.unwrap_or(NEVER), Relaxed)
}

pub fn is_planned() -> bool {
    cfg!(debug_assertions) && COUNTDOWN.load(Relaxed) != NEVER
}

pub fn refuses(bytes: usize) -> bool {
    let take = |counter: &AtomicUsize, count| counter.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(count));
    is_planned() && take(&COUNTDOWN, 1).is_err() && take(&FREE_BYTES, bytes).is_err()
}

pub fn give_back(bytes: usize) {
    if is_planned() && COUNTDOWN.load(Relaxed) == 0 {
        FREE_BYTES.fetch_add(bytes, Relaxed);
    }
}
