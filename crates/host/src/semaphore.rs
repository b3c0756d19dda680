//! Makes calls wait in line while others hold much memory, so that the bound holds however many run at once.

use crate::Completion;
use std::cell::{Cell, RefCell};
use std::{collections::VecDeque, thread::LocalKey};
use tilemul_core::error::Result;

#[derive(Default)]
pub struct Semaphore {
    held: Cell<u64>,
    waiting: RefCell<VecDeque<(u64, Completion)>>,
}

const WHOLE: u64 = 1 << 16;
/// No more calls than this hold a share, however small they are. Each on the GPU has a submit or two in flight.
const MAX_HOLDERS: u64 = 16;

thread_local! {
    pub static CPU: Semaphore = Semaphore::default();
    pub static GPU: Semaphore = Semaphore::default();
}

impl Semaphore {
    /// Lets in those at the head of the line who fit. One whose turn is settled already has left.
    fn admit(&self) {
        let mut waiting = self.waiting.borrow_mut();
        while let Some((share, turn)) = waiting.front() {
            if turn.is_pending() {
                if self.held.get() + share > WHOLE {
                    return;
                }
                self.held.set(self.held.get() + share);
                turn.settle(Ok(()));
            }
            waiting.pop_front();
        }
    }
}

pub struct Permit {
    semaphore: &'static LocalKey<Semaphore>,
    share: u64,
}

impl Permit {
    /// Waits for a share of `bytes` out of `limit`. Failing `turn` ends the wait.
    pub async fn acquire(
        semaphore: &'static LocalKey<Semaphore>,
        bytes: u64,
        limit: u64,
        turn: &RefCell<Completion>,
    ) -> Result<Self> {
        let share = (bytes * WHOLE).div_ceil(limit).clamp(WHOLE / MAX_HOLDERS, WHOLE);
        let own = Completion::default();
        turn.replace(own.clone());
        semaphore.with(|semaphore| {
            semaphore.waiting.borrow_mut().push_back((share, own.clone()));
            semaphore.admit();
        });
        own.wait().await.map(|()| Self { semaphore, share })
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.semaphore.with(|semaphore| {
            semaphore.held.set(semaphore.held.get() - self.share);
            semaphore.admit();
        });
    }
}
