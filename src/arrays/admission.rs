//! Makes calls wait while others hold much memory, so that the bound holds however many run at once.

use crate::error::Result;
use crate::host::Verdict;
use std::cell::{Cell, RefCell};
use std::thread::LocalKey;

pub struct Gate {
    limit: u64,
    held: Cell<u64>,
    /// Settled, and replaced, when the waiting calls should look again.
    changed: RefCell<Verdict>,
}

thread_local! {
    pub static CPU: Gate = Gate::new(64 << 20);
    /// Beside the pool's 384 MiB, and the scratch and staging of the one call that is queuing.
    pub static GPU: Gate = Gate::new(384 << 20);
}

impl Gate {
    fn new(limit: u64) -> Self {
        Self { limit, held: Cell::new(0), changed: RefCell::default() }
    }
}

pub struct Permit {
    gate: &'static LocalKey<Gate>,
    bytes: u64,
}

impl Permit {
    /// `may_go_on` lets a call stop while it waits.
    pub async fn acquire(gate: &'static LocalKey<Gate>, bytes: u64, may_go_on: &dyn Fn() -> Result) -> Result<Self> {
        loop {
            may_go_on()?;
            let (held, limit, changed) = gate.with(|gate| (gate.held.get(), gate.limit, gate.changed.borrow().clone()));
            if held == 0 || held + bytes <= limit {
                gate.with(|gate| gate.held.set(held + bytes));
                return Ok(Self { gate, bytes });
            }
            changed.wait().await?;
        }
    }

    pub fn wake_waiting(&self) {
        self.gate.with(|gate| gate.changed.take().settle(Ok(())));
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.gate.with(|gate| gate.held.set(gate.held.get() - self.bytes));
        self.wake_waiting();
    }
}
