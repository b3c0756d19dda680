//! Shares loops among threads that have one memory. One thread leads, and any helpers take tasks as they come, so none is
//! waited for unless it has a task in hand.
//!
//! `work` is always about how many multiply-adds a product would do in the time of a whole loop. Work may be cut by
//! `threads` only where the cut changes no bit, and must otherwise be cut by its size.

mod cuts;
#[cfg(not(target_os = "unknown"))]
mod pace;
#[cfg(not(target_os = "unknown"))]
mod team;

pub use cuts::cuts;
use std::sync::Mutex;
#[cfg(not(target_os = "unknown"))]
pub use team::{MOST_MEMBERS, Team, each, threads};

/// A module with no shared memory has no helpers.
#[cfg(target_os = "unknown")]
mod alone {
    #[inline]
    pub fn threads(_: u64) -> usize {
        1
    }

    #[inline]
    pub fn each(_: u64, count: usize, task: &(dyn Fn(usize) + Sync)) {
        (0..count).for_each(task);
    }
}

#[cfg(target_os = "unknown")]
pub use alone::{each, threads};

/// Gives each item to one thread.
#[inline]
pub fn for_each<T: Send>(work: u64, items: impl Iterator<Item = T>, task: &(dyn Fn(T) + Sync)) {
    if threads(work) == 1 {
        return items.for_each(task);
    }
    let items: Vec<_> = items.map(|item| Mutex::new(Some(item))).collect();
    each(work, items.len(), &|index| items[index].lock().into_iter().flat_map(|mut item| item.take()).for_each(task));
}
