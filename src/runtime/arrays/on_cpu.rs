use super::semaphore::{CPU, Permit};
use super::{ArrayCall, Attempt, packed_block};
use crate::backend::cpu::{Store, run_blocks};
use crate::core::blocks::Block;
use crate::core::error::Result;
use crate::core::layout::{Layout, OUTPUT};
use crate::core::memory::{Reader, Writer, zeroed};
use crate::core::ranges::CopyRanges;
use crate::host::{HostArray, Worker, Workers};
use crate::ops::operation::Streamable;
use std::cell::Cell;

const MAX_BYTES: u64 = 64 << 20;
/// Faulting in this many takes about a third of a millisecond.
const TOUCH_ELEMENTS: usize = 1 << 17;

struct Arrays<'a> {
    call: &'a ArrayCall,
    operation: &'a dyn Streamable,
    largest: &'a Layout,
    out: HostArray,
    checkpoint: &'a dyn Fn(f64) -> Result,
    /// A dense copy of each operand of a block, once this thread computes one.
    memory: Vec<f32>,
    loaded: [Option<CopyRanges>; OUTPUT],
    /// How much of the result has been faulted in. That ends with the first sums, since it writes zeros.
    touched: Cell<usize>,
}

impl Store for Arrays<'_> {
    fn gather(&self, worker: &Worker, input: usize, ranges: &CopyRanges, to: &HostArray) -> Result {
        self.call.inputs[input].iter().try_for_each(|array| worker.gather(array, ranges, to))
    }

    fn scatter(&self, worker: &Worker, ranges: &CopyRanges, from: &HostArray) -> Result {
        self.touched.set(usize::MAX);
        worker.scatter(from, ranges, &self.out)
    }

    fn compute(&mut self, block: Block) -> Result {
        if self.memory.is_empty() {
            self.memory = zeroed(self.largest.total_elements() as usize)?;
        }
        let mut c = self.memory.as_mut_slice();
        let inputs: [&mut [f32]; OUTPUT] =
            std::array::from_fn(|input| c.split_off_mut(..self.largest.elements(input)).unwrap_or_default());
        for (operand, array) in self.call.inputs_of(&block.layout) {
            let ranges = CopyRanges::of(&block.layout, operand);
            if self.loaded[operand].as_ref() != Some(&ranges) {
                array.gather(&ranges, &mut inputs[operand][..ranges.elements()])?;
                self.loaded[operand] = Some(ranges);
            }
        }
        let readers: [_; OUTPUT] =
            std::array::from_fn(|input| block.layout.offsets[input].map(|_| Reader::of_floats(inputs[input])));
        packed_block(self.operation, &block).compute(&readers, &mut Writer::of_floats(c))?;
        if block.last {
            let ranges = CopyRanges::of(&block.layout, OUTPUT);
            self.touched.set(usize::MAX);
            self.out.scatter(&ranges, &c[..ranges.elements()])?;
        }
        Ok(())
    }

    fn prepare(&self) -> Result<bool> {
        let (start, length) = (self.touched.get(), self.out.length() as usize);
        if start >= length {
            return Ok(false);
        }
        self.touched.set(length.min(start + TOUCH_ELEMENTS));
        self.out.touch(&CopyRanges::contiguous(0, length), start..self.touched.get()).map(|()| true)
    }

    fn checkpoint(&self, done: f64) -> Result {
        (self.checkpoint)(done)
    }
}

impl ArrayCall {
    pub(super) async fn run_on_cpu(&self, attempt: &Attempt<'_>) -> Result {
        let (blocks, operation) = self.operation.streamed_on_cpu(attempt.workers.map_or(1, Workers::threads));
        if blocks.count() == 0 {
            return Ok(());
        }
        let (largest, checkpoint) = (blocks.largest(), attempt.checkpoint);
        checkpoint(0.0)?;
        let _permit = Permit::acquire(&CPU, largest.total_elements() * 4, MAX_BYTES, &self.turn).await?;
        checkpoint(0.0)?;
        let (out, operation) = (attempt.out.arrival().await?, &*operation);
        let mut arrays = Arrays {
            call: self,
            operation,
            largest,
            out,
            checkpoint,
            memory: Vec::new(),
            loaded: Default::default(),
            touched: Cell::new(0),
        };
        run_blocks(&blocks, operation, attempt.workers, &mut arrays).await
    }
}
