//! Keeps the tuner to its share of the GPU, and stops it when it is no longer wanted.

use crate::submitter::Submitter;
use std::{cell::Cell, rc::Rc};
use tilemul_core::error::{Result, error};
use tilemul_host::{Completion, now, sleep, unreferenced_sleep};
use tilemul_rules::allowance::Allowance;

const POLL_MILLISECONDS: f64 = 10.0;

/// An error from this stops the tuning.
pub type Checkpoint<'a> = &'a dyn Fn() -> Result;

pub struct Pacer {
    submitter: Rc<Submitter>,
    allowance: Cell<Allowance>,
    /// Whether the user has queued work since the allowance was last brought up to date.
    has_new_work: Cell<bool>,
    /// While calls of `tune` are under way, the user waits for the tuner, and so it has no limit.
    pub explicit_calls: Cell<usize>,
}

impl Pacer {
    pub fn new(submitter: Rc<Submitter>) -> Self {
        Self { submitter, allowance: Cell::default(), has_new_work: Cell::new(false), explicit_calls: Cell::new(0) }
    }

    pub fn note_user_work(&self) {
        self.has_new_work.set(true);
    }

    fn allowance(&self) -> Allowance {
        let (has_new_work, mut allowance) = (self.has_new_work.take(), self.allowance.get());
        if has_new_work {
            allowance.earn(now());
        } else if self.submitter.is_holding() {
            allowance.hold(now());
        }
        self.allowance.set(allowance);
        allowance
    }

    pub fn has_gpu_to_itself(&self) -> bool {
        self.explicit_calls.get() > 0 || self.allowance().is_idle(now())
    }

    pub fn may_go_on(&self) -> Result {
        if self.submitter.pool.is_closed() {
            self.submitter.device.alive()?;
            return Err(error!(Disposed, "the context has been disposed of"));
        }
        self.submitter.device.alive()
    }

    /// Waits until the tuner may take this many milliseconds. The few samples that measure the GPU's speed are let
    /// through, since all else waits for them.
    pub async fn admit(&self, cost: f64, checkpoint: Checkpoint<'_>) -> Result {
        loop {
            checkpoint()?;
            let is_unmeasured = self.submitter.profile.get().tuning.speed.is_none() && !self.submitter.is_holding();
            if self.has_gpu_to_itself() || is_unmeasured || self.allowance().admits(cost, now()) {
                return Ok(());
            }
            // A call of `tune` that waits behind this must keep Node alive.
            sleep(POLL_MILLISECONDS).await;
        }
    }

    pub fn spend(&self, milliseconds: f64) {
        let mut allowance = self.allowance();
        allowance.spend(milliseconds, now());
        self.allowance.set(allowance);
    }
}

/// Waits for a completion, but no longer than the checkpoint allows. Compiling can take many seconds.
pub async fn wait(completion: &Completion, checkpoint: Checkpoint<'_>) -> Result<Result> {
    while completion.is_pending() {
        checkpoint()?;
        let woken = Completion::of(Box::pin(async {
            unreferenced_sleep(5.0 * POLL_MILLISECONDS).await;
            Ok(())
        }));
        woken.follow(completion.clone());
        let _ = woken.wait().await;
    }
    checkpoint().map(|()| completion.so_far())
}
