//! Shares the main thread among all calls, and gives it back to the page after each slice.

use super::Completion;
use super::event_loop::{next_task, now, spawn};
use std::cell::{Cell, RefCell};
use std::{collections::VecDeque, future::poll_fn, task::Poll};

const SLICE_MILLISECONDS: f64 = 8.0;

thread_local! {
    /// All calls share this count of milliseconds, so that many short ones in a row give way too.
    static BUSY: Cell<f64> = const { Cell::new(0.0) };
    static WAITING: RefCell<VecDeque<Completion>> = const { RefCell::new(VecDeque::new()) };
    static IS_SERVING: Cell<bool> = const { Cell::new(false) };
}

/// A stretch of work on the main thread.
pub struct TimeSlice(f64);

impl TimeSlice {
    /// First lets the page run, if the library has had the thread for long enough.
    pub async fn start() -> Self {
        if BUSY.get() >= SLICE_MILLISECONDS {
            let turn = Completion::default();
            WAITING.with_borrow_mut(|waiting| waiting.push_back(turn.clone()));
            if !IS_SERVING.replace(true) {
                spawn(Box::pin(serve()));
            }
            let _ = turn.wait().await;
        }
        Self::at_once()
    }

    pub fn at_once() -> Self {
        Self(now())
    }
}

impl Drop for TimeSlice {
    fn drop(&mut self) {
        BUSY.set(BUSY.get() + now() - self.0);
    }
}

/// Wakes one call at a time. With a task for each, the page would wait behind all their slices.
async fn serve() {
    while let Some(turn) = WAITING.with_borrow_mut(VecDeque::pop_front) {
        if BUSY.get() >= SLICE_MILLISECONDS {
            next_task().await;
            BUSY.set(0.0);
        }
        turn.settle(Ok(()));
        // This task goes to the back of the executor's queue, behind the call.
        let mut has_yielded = false;
        poll_fn(|context| {
            if std::mem::replace(&mut has_yielded, true) {
                return Poll::Ready(());
            }
            context.waker().wake_by_ref();
            Poll::Pending
        })
        .await;
    }
    IS_SERVING.set(false);
}
