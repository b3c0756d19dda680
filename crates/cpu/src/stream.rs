//! Streams a call on arrays through wasm memory.

use crate::store::Store;
use crate::threads::{run_parts, threads_of};
use std::cell::Cell;
use tilemul_arithmetic::parts::{CpuParts, Kernel, Threads};
use tilemul_core::error::Result;
use tilemul_core::layout::{Layout, OUTPUT};
use tilemul_core::memory::{Reader, Writer, zeroed};
use tilemul_core::partition::Part;
use tilemul_core::ranges::{CopyRanges, packed};
use tilemul_host::array_call::{ArrayCall, Attempt};
use tilemul_host::semaphore::{CPU, Permit};
use tilemul_host::{HostArray, TimeSlice, Worker, Workers};

const MAX_BYTES: u64 = 64 << 20;
/// Work that takes no longer than a copy of its inputs is done before the call returns, in place of that copy. This is
/// about the most that `src/js/interface/snapshot.ts` would copy.
const MOST_URGENT_ELEMENTS: u64 = 40 << 20;
/// Faulting in this many takes about a third of a millisecond.
const TOUCH_ELEMENTS: usize = 1 << 17;

struct Arrays<'a> {
    call: &'a ArrayCall,
    largest: Layout,
    is_quick: bool,
    out: HostArray,
    checkpoint: &'a dyn Fn(f64) -> Result,
    /// This holds a dense copy of each operand of a part, once this thread computes one.
    memory: Vec<f32>,
    loaded: [Option<CopyRanges>; OUTPUT],
    /// This much of the result has been faulted in. That ends with the first sums, since it writes zeros.
    touched: Cell<usize>,
}

impl Store for Arrays<'_> {
    fn gather(&self, worker: &Worker, input: usize, ranges: &CopyRanges, to: &HostArray) -> Result {
        self.call.inputs[input].iter().try_for_each(|input| worker.gather(&self.call.source(input, 0).1, ranges, to))
    }

    fn scatter(&self, worker: &Worker, ranges: &CopyRanges, from: &HostArray) -> Result {
        self.touched.set(usize::MAX);
        worker.scatter(from, ranges, &self.out)
    }

    fn compute(&mut self, kernel: &mut dyn Kernel, part: Part) -> Result {
        if self.memory.is_empty() {
            self.memory = zeroed(self.largest.total_elements() as usize)?;
        }
        let mut c = self.memory.as_mut_slice();
        let inputs: [&mut [f32]; OUTPUT] =
            std::array::from_fn(|input| c.split_off_mut(..self.largest.elements(input)).unwrap_or_default());
        for (operand, input) in self.call.inputs_of(&part.layout) {
            let ranges = CopyRanges::of(&part.layout, operand);
            if self.loaded[operand].as_ref() != Some(&ranges) {
                self.call.source(input, 0).1.gather(&ranges, &mut inputs[operand][..ranges.elements()])?;
                self.loaded[operand] = Some(ranges);
            }
        }
        let readers: [_; OUTPUT] =
            std::array::from_fn(|input| part.layout.offsets[input].map(|_| Reader::of_floats(inputs[input])));
        kernel.compute(&Part { layout: packed(&part.layout), ..part }, &readers, &mut Writer::of_floats(c))?;
        if part.last {
            let ranges = CopyRanges::of(&part.layout, OUTPUT);
            self.touched.set(usize::MAX);
            self.out.scatter(&ranges, &c[..ranges.elements()])?;
        }
        Ok(())
    }

    fn prepare(&self) -> Result<bool> {
        let start = self.touched.get();
        let length = self.out.length() as usize;
        if start >= length {
            return Ok(false);
        }
        self.touched.set(length.min(start + TOUCH_ELEMENTS));
        self.out.touch(&CopyRanges::contiguous(0, length), start..self.touched.get()).map(|()| true)
    }

    fn is_urgent(&self) -> bool {
        self.is_quick && self.call.is_starting.get()
    }

    fn checkpoint(&self, done: f64) -> Result {
        (self.checkpoint)(done)
    }
}

pub fn threads_for_arrays(workers: Option<&Workers>) -> Threads {
    Threads { is_copied: true, ..threads_of(workers) }
}

/// The parts must have been cut for `threads_for_arrays`, and `cost` is the whole operation's.
pub async fn stream(parts: CpuParts<'_>, cost: u64, call: &ArrayCall, attempt: &Attempt<'_>) -> Result {
    let whole = parts.grid.layout();
    let is_quick =
        whole.is_memory_bound() && whole.total_elements() - whole.elements(OUTPUT) as u64 <= MOST_URGENT_ELEMENTS;
    let largest = parts.grid.largest().clone();
    let checkpoint = attempt.checkpoint;
    checkpoint(0.0)?;
    let permit = Permit::acquire(&CPU, largest.total_elements() * 4, MAX_BYTES, &call.turn).await?;
    checkpoint(0.0)?;
    // Of many calls at once, only the first may keep the page waiting.
    TimeSlice::start().await;
    let out = attempt.out.arrival().await?;
    let mut arrays = Arrays {
        call,
        largest,
        is_quick,
        out,
        checkpoint,
        memory: Vec::new(),
        loaded: Default::default(),
        touched: Cell::new(0),
    };
    run_parts(parts, cost, attempt.workers, &mut arrays).await?;
    call.note_all_taken();
    drop((arrays, permit));
    // A loop that awaits one urgent call after another still gives the page its turn.
    TimeSlice::start().await;
    Ok(())
}
