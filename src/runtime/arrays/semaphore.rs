//! Makes calls wait while others hold much memory, so that the bound holds however many run at once.

use crate::core::error::Result;
use crate::host::Completion;
use std::cell::{Cell, RefCell};
use std::thread::LocalKey;

pub struct Semaphore {
    limit: u64,
    held: Cell<u64>,
    /// Settled, and replaced, when the waiting calls should look again.
    changed: RefCell<Completion>,
}

thread_local! {
    pub static CPU: Semaphore = Semaphore::new(64 << 20);
    /// Beside the pool's 384 MiB, and the scratch and staging of the one call that is queuing.
    pub static GPU: Semaphore = Semaphore::new(384 << 20);
}

impl Semaphore {
    fn new(limit: u64) -> Self {
        Self { limit, held: Cell::new(0), changed: RefCell::default() }
    }
}

pub struct Permit {
    semaphore: &'static LocalKey<Semaphore>,
    bytes: u64,
}

impl Permit {
    /// `may_go_on` lets a call stop while it waits.
    pub async fn acquire(
        semaphore: &'static LocalKey<Semaphore>,
        bytes: u64,
        may_go_on: &dyn Fn() -> Result,
    ) -> Result<Self> {
        loop {
            may_go_on()?;
            let (held, limit, changed) =
                semaphore.with(|semaphore| (semaphore.held.get(), semaphore.limit, semaphore.changed.borrow().clone()));
            if held == 0 || held + bytes <= limit {
                semaphore.with(|semaphore| semaphore.held.set(held + bytes));
                return Ok(Self { semaphore, bytes });
            }
            changed.wait().await?;
        }
    }

    pub fn wake_waiting(&self) {
        self.semaphore.with(|semaphore| semaphore.changed.take().settle(Ok(())));
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.semaphore.with(|semaphore| semaphore.held.set(semaphore.held.get() - self.bytes));
        self.wake_waiting();
    }
}
