//! Queues a search a few steps ahead of its read-backs, which bounds its memory and lets it be stopped.

use crate::apply::Term;
use crate::backend::interface::Fill;
use crate::heap::{Incremental, Target};
use crate::storage::Storage;
use crate::topk::{Best, Winners};
use crate::view::Tensor;
use std::cell::{Cell, RefCell};
use std::{collections::VecDeque, ops::Range, rc::Rc};
use tilemul_arithmetic::expression::Function;
use tilemul_core::dtype::Dtype;
use tilemul_core::error::Result;
use tilemul_core::memory::zeroed;
use tilemul_core::shape::Shape;
use tilemul_host::{Pending, TimeSlice};
use tilemul_ops::distances::Distances;
use tilemul_ops::lookup::INTEGER_BIAS;
use tilemul_ops::matmul::Matmul;
use tilemul_ops::norms::NORMALIZE;
use tilemul_ops::reduce::Reduction;
use tilemul_ops::rows::Rows;
use tilemul_ops::scores::Scores;
use tilemul_ops::search::{Metric, Search, Step};
use tilemul_ops::topk::TopK;

/// This many steps hide a read-back's latency on a fast GPU.
const STEPS_AHEAD: usize = 8;

/// The rows that a search may return.
#[derive(Clone, Copy)]
pub struct Filter<'a> {
    /// This has a value for each row, or else it lists rows in order, as `gather` takes them from the host. The
    /// indices of the results are then places in that list.
    pub tensor: &'a Tensor,
    pub is_list: bool,
}

impl Filter<'_> {
    /// Takes on the check of a table's conversions, which need only have succeeded in the rows that are allowed.
    fn excuse(self, table: &mut Tensor) -> Result<Pending<'static>> {
        let mut conversions = Vec::new();
        if table.format().range.is_some() {
            table.heap.send();
            conversions.extend(table.storage.history.borrow().conversions(table.elements()));
        }
        if conversions.is_empty() {
            return Ok(Box::pin(async { Ok(()) }));
        }
        table.is_lenient = true;
        let (filter, is_list, first, size) =
            (self.tensor.read(None)?, self.is_list, table.operand.offset, table.shape[1]);
        Ok(Box::pin(async move {
            let filter = filter.await?;
            let mut values = zeroed(filter.length() as usize)?;
            filter.get(0, &mut values);
            let is_used = |elements: Range<usize>| {
                let rows = (elements.start - first) / size..(elements.end - first).div_ceil(size);
                match is_list {
                    true => values.iter().any(|row| rows.contains(&((row.to_bits() - INTEGER_BIAS) as usize))),
                    false => values[rows].iter().any(|&allowed| allowed != 0.0),
                }
            };
            for conversion in conversions {
                conversion.check(&is_used).await?;
            }
            Ok(())
        }))
    }
}

struct Running {
    search: Search,
    table: Tensor,
    queries: Tensor,
    filter: Option<Tensor>,
    list: Option<Tensor>,
    next: Cell<usize>,
    queued: RefCell<VecDeque<Result<Winners>>>,
}

impl Running {
    fn scores(&self, step: &Step) -> Result<Tensor> {
        let mut queries = self.queries.slice(step.queries.start as u64, Some(step.queries.end as u64))?;
        let rows = match &self.list {
            None => self.table.slice(step.rows.start as u64, Some(step.rows.end as u64))?,
            Some(list) => self.table.gather(&list.flat_view(step.rows.clone())?, 0, true, true)?,
        };
        let metric = self.search.metric;
        let sizes = [step.queries.len(), step.rows.len(), self.search.size];
        let in_one_pass = |scores: Scores, queries: &Tensor| {
            let shape = Shape::from_sizes("the scores", &sizes[..2])?;
            rows.apply(Rc::new(scores), &[Some(queries), Some(&rows)], shape, Dtype::F32)
        };
        if let Some(scores) =
            Scores::of_integers(sizes, metric, [queries.dtype(), rows.dtype()], &rows.backend().limits())
        {
            return in_one_pass(scores, &queries);
        }
        if metric == Metric::Cosine {
            queries = queries.map(Rc::new(NORMALIZE.along(&queries.shape, &[], 0.0)?), &[Some(&queries)])?;
        }
        if let Some(scores) = Scores::on_cpu(sizes, metric).filter(|_| rows.heap.target == Target::Cpu) {
            return in_one_pass(scores, &queries);
        }
        let (shape, mut product) = self.search.scores(&queries.shape, &rows.shape)?;
        product.block_lengths = [queries.format().coded_block(), rows.format().coded_block()];
        let scores =
            rows.apply(Rc::new(Matmul::from(product)), &[Some(&queries), Some(&rows), None], shape, Dtype::F32)?;
        match metric {
            Metric::Dot => Ok(scores),
            Metric::Cosine => {
                scores.combine(Function::Div, Term::Tensor(&rows.reduce(Reduction::Length, Some(&[1]), false)?))
            }
            Metric::L2 => {
                let distances = Distances::new(step.queries.len(), step.rows.len(), self.search.size);
                scores.map(Rc::new(distances), &[Some(&queries), Some(&rows), Some(&scores)])
            }
        }
    }

    fn winners(&self, step: Step) -> Result<Winners> {
        let scores = self.scores(&step)?;
        let rows = Rows { count: step.queries.len(), length: step.rows.len() };
        let pieces = TopK::cut(rows, step.repeated, self.search.k, &scores.backend().limits());

        let filter = self.filter.as_ref().map(|filter| filter.flat_view(step.rows.clone())).transpose()?;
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

impl Incremental for Running {
    fn finish_before(&self, written: Option<(&Rc<Storage>, Range<usize>)>) {
        let mut inputs = [&self.table, &self.queries].into_iter().chain(&self.filter);
        let is_written = |input: &Tensor| {
            written.as_ref().is_none_or(|(storage, elements)| {
                Rc::ptr_eq(storage, &input.storage)
                    && elements.start < input.elements().end
                    && input.elements().start < elements.end
            })
        };
        if inputs.any(is_written) {
            self.queue_until(usize::MAX);
        }
    }
}

impl Tensor {
    /// Searches the tensors as they are now. `checkpoint` is told the fraction done, and an error from it stops the
    /// search. If it `takes_signs`, the queries are first made bits.
    pub fn search(
        &self,
        queries: &Self,
        k: u64,
        (metric, takes_signs): (Metric, bool),
        filter: Option<Filter>,
        checkpoint: Box<dyn Fn(f64) -> Result>,
    ) -> Result<Pending<'static, Best>> {
        let [mask, list] = [false, true].map(|is_list| Some(filter.filter(|it| it.is_list == is_list)?.tensor));
        let search = Search::new(
            metric,
            &self.shape,
            &queries.shape,
            (mask.map(|mask| &mask.shape), list.map(|list| list.shape.count())),
            k,
            &self.backend().limits(),
        )?;
        let mut best = Best::new(search.queries, search.rows, search.k)?;
        let mut table = self.view(0, self.shape.clone())?;
        let excused = filter.map(|filter| filter.excuse(&mut table)).transpose()?;
        let mut queries = queries.view(0, Shape::from_sizes("queries", &[search.queries, search.size])?)?;
        if takes_signs && queries.dtype() != Dtype::Bit {
            let signs = Self::allocate(&self.heap, "queries", queries.shape.clone(), Dtype::Bit, Fill::Operation)?;
            signs.copy_from(&queries)?;
            queries = signs;
        }
        let running = Rc::new(Running {
            search,
            table,
            queries,
            filter: mask.map(|mask| mask.flat_view(0..search.rows)).transpose()?,
            list: list.map(|list| list.flat_view(0..search.rows)).transpose()?,
            next: Cell::new(0),
            queued: RefCell::default(),
        });
        self.heap.note_incremental(Rc::<Running>::downgrade(&running));
        running.queue_until(1);
        Ok(Box::pin(async move {
            if let Some(excused) = excused {
                excused.await?;
            }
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
