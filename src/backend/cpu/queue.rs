//! Large products, and whatever touches their tensors after them, wait here and run in order while the page goes on.

use super::Cpu;
use super::run::Run;
use super::words::Words;
use crate::core::error::{Result, stopped};
use crate::host::{Completion, HostArray, TimeSlice, spawn};
use std::{collections::VecDeque, ops::Range, rc::Rc};

pub enum Step {
    Run(Run),
    Read(Rc<Words>, Range<usize>, HostArray),
}

impl Step {
    fn at_once(&self) -> Result {
        match self {
            Self::Run(run) => run.at_once()?,
            Self::Read(from, range, to) => from.values().map(|values| to.set(0, &values.borrow()[range.clone()])),
        }
    }
}

/// A step stays at the front while it runs.
pub type Queue = VecDeque<(Rc<Step>, Completion)>;

impl Cpu {
    pub(super) fn enqueue(self: &Rc<Self>, step: Step) -> Completion {
        let done = Completion::default();
        self.queue.borrow_mut().push_back((Rc::new(step), done.clone()));
        if !self.is_running.replace(true) {
            spawn(Box::pin(self.clone().work_through()));
        }
        done
    }

    async fn work_through(self: Rc<Self>) {
        loop {
            let slice = TimeSlice::start().await;
            let Some((step, done)) = self.queue.borrow().front().cloned() else { break };
            let outcome = if let Step::Run(run) = &*step
                && let Some(product) = run.large_product()
            {
                drop(slice);
                run.in_blocks(product, self.workers.as_ref(), &done).await
            } else {
                step.at_once()
            };
            if done.is_pending() {
                self.queue.borrow_mut().pop_front();
                done.settle(outcome);
            }
        }
        self.is_running.set(false);
    }

    /// Runs everything before it returns, to free the memory that it holds. A product under way starts again.
    pub(super) fn finish_queue(&self) {
        for (step, done) in self.queue.take() {
            done.settle(step.at_once());
        }
    }

    pub(super) fn drop_queue(&self) {
        for (_, done) in self.queue.take() {
            done.settle(Err(stopped()));
        }
    }
}
