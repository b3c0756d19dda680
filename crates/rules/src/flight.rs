//! When a batch of commands may be submitted. iOS ends a page that has too many submits in flight.

use std::collections::VecDeque;

/// A fence follows every so many submits, and at most so many fences are open.
const SUBMITS_PER_FENCE: u64 = 8;
const MAX_FENCES: usize = 4;

/// Something that ends at some later time.
pub trait Event: Clone {
    fn is_pending(&self) -> bool;
}

pub enum Next<Batch, Fence> {
    /// The batch goes now. If `is_fenced`, the caller then adds a fence.
    Submit {
        batch: Batch,
        is_fenced: bool,
    },
    WaitFor(Fence),
    Nothing,
}

/// The batches that are held back, in order, and the fences behind those that have gone.
pub struct Flight<Batch, Fence> {
    held: VecDeque<Batch>,
    fences: VecDeque<Fence>,
    submitted: u64,
}

impl<Batch, Fence> Default for Flight<Batch, Fence> {
    fn default() -> Self {
        Self { held: VecDeque::new(), fences: VecDeque::new(), submitted: 0 }
    }
}

impl<Batch, Fence: Event> Flight<Batch, Fence> {
    /// Counts the batches that have gone.
    pub fn submitted(&self) -> u64 {
        self.submitted
    }

    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    pub fn hold(&mut self, batch: Batch) {
        self.held.push_back(batch);
    }

    pub fn add_fence(&mut self, fence: Fence) {
        self.fences.push_back(fence);
    }

    /// `awaited` gives what a batch itself still waits for. An urgent submit waits for nothing.
    pub fn next(&mut self, is_urgent: bool, awaited: impl Fn(&Batch) -> Option<Fence>) -> Next<Batch, Fence> {
        while self.fences.front().is_some_and(|fence| !fence.is_pending()) {
            self.fences.pop_front();
        }
        let Some(first) = self.held.front() else { return Next::Nothing };
        let oldest_fence = self.fences.front().filter(|_| self.fences.len() >= MAX_FENCES).cloned();
        if let Some(event) = oldest_fence.or_else(|| awaited(first)).filter(|_| !is_urgent) {
            return Next::WaitFor(event);
        }
        self.submitted += 1;
        let is_fenced = self.submitted.is_multiple_of(SUBMITS_PER_FENCE);
        self.held.pop_front().map_or(Next::Nothing, |batch| Next::Submit { batch, is_fenced })
    }
}
