//! Queues a search a few steps ahead of its read-backs, which bounds its memory and lets it be stopped.

use super::Tensor;
use super::storage::Reading;
use super::topk::{Best, Winners};
use crate::backend::Pending;
use crate::core::dtype::Dtype;
use crate::core::error::Result;
use crate::core::shape::Shape;
use crate::host::TimeSlice;
use crate::ops::elementwise::{Arithmetic, Elementwise};
use crate::ops::normalize::Normalize;
use crate::ops::reduce::{Reduce, Reduction};
use crate::ops::rows::Rows;
use crate::ops::search::{Metric, Search, Step};
use crate::ops::topk::TopK;
use std::cell::{Cell, RefCell};
use std::{collections::VecDeque, rc::Rc};

/// Enough to hide a read-back's latency on a fast GPU.
const STEPS_AHEAD: usize = 4;

struct Running {
    search: Search,
    table: Tensor,
    queries: Tensor,
    filter: Option<Tensor>,
    next: Cell<usize>,
    queued: RefCell<VecDeque<Result<Winners>>>,
}

impl Running {
    fn scores(&self, step: &Step) -> Result<Tensor> {
        let mut queries = self.queries.slice(step.queries.start as u64, Some(step.queries.end as u64))?;
        let rows = self.table.slice(step.rows.start as u64, Some(step.rows.end as u64))?;
        let is_cosine = self.search.metric == Metric::Cosine;
        if is_cosine {
            queries = queries.map(Rc::new(Normalize::new(&queries.shape)?), &[Some(&queries)])?;
        }
        let (shape, mut product) = self.search.scores(&queries.shape, &rows.shape)?;
        product.blocks = [queries.format().block, rows.format().block];
        let scores = rows.apply(Rc::new(product), &[Some(&queries), Some(&rows), None], shape, Dtype::F32)?;
        if !is_cosine {
            return Ok(scores);
        }
        let (shape, reduce) = Reduce::new(Reduction::Length, &rows.shape, 1, false)?;
        let lengths = rows.apply(Rc::new(reduce), &[Some(&rows)], shape, Dtype::F32)?;
        let (_, divide) = Elementwise::new(Arithmetic::Div, &scores.shape, Some(&lengths.shape), 0.0)?;
        scores.map(Rc::new(divide), &[Some(&scores), Some(&lengths)])
    }

    fn winners(&self, step: Step) -> Result<Winners> {
        let scores = self.scores(&step)?;
        let rows = Rows { count: step.queries.len(), length: step.rows.len() };
        let pieces = TopK::cut(rows, step.repeated, self.search.k, &scores.backend().limits());

        let filter = self.filter.as_ref().map(|filter| filter.part(step.rows.clone())).transpose()?;
        scores.winners(pieces, filter.as_ref(), [step.queries.start, step.rows.start])
    }

    fn queue_until(&self, end: usize) {
        // While these steps run, nothing is left for a write to wait for.
        let (start, steps) = (self.next.replace(usize::MAX), self.search.steps());
        for index in start..end.min(steps) {
            let winners = self.winners(self.search.step(index));
            let has_failed = winners.is_err();
            self.queued.borrow_mut().push_back(winners);
            if has_failed {
                return;
            }
        }
        self.next.set(start.max(end));
    }
}

impl Reading for Running {
    fn finish_before(&self, written: Option<&Tensor>) {
        let mut inputs = [&self.table, &self.queries].into_iter().chain(&self.filter);
        if inputs.any(|input| written.is_none_or(|written| written.overlaps(input))) {
            self.queue_until(usize::MAX);
        }
    }
}

impl Tensor {
    /// Searches the tensors as they are now. `checkpoint` is told the fraction done, and an error from it stops the search.
    pub fn search(
        &self,
        queries: &Self,
        k: u64,
        metric: Metric,
        filter: Option<&Self>,
        checkpoint: Box<dyn Fn(f64) -> Result>,
    ) -> Result<Pending<Best>> {
        let search = Search::new(
            metric,
            &self.shape,
            &queries.shape,
            filter.map(|filter| &filter.shape),
            k,
            &self.backend().limits(),
        )?;
        let mut best = Best::new(search.queries, search.rows, search.k)?;
        let running = Rc::new(Running {
            search,
            table: self.view(0, self.shape.clone())?,
            queries: queries.view(0, Shape::from_sizes("queries", &[search.queries, search.size])?)?,
            filter: filter.map(|filter| filter.part(0..search.rows)).transpose()?,
            next: Cell::new(0),
            queued: RefCell::default(),
        });
        self.heap().note_reading(Rc::<Running>::downgrade(&running));
        running.queue_until(1);
        Ok(Box::pin(async move {
            for done in 0..search.steps() {
                checkpoint(done as f64 / search.steps() as f64)?;
                while running.next.get() < search.steps().min(done + STEPS_AHEAD) {
                    let _slice = TimeSlice::start().await;
                    running.queue_until(running.next.get().saturating_add(1));
                }
                let Some(winners) = running.queued.borrow_mut().pop_front() else { break };
                best.take(winners?).await?;
            }
            Ok(best)
        }))
    }
}
