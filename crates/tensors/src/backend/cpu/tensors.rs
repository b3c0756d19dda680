//! Tensors in wasm memory. Brief operations are done before they return, and long ones are queued.

use super::queue::{BRIEF_COST, Queue, Step};
use super::read::Copying;
use super::task::Task;
use super::words::{CpuBuffer, ORPHANED_BYTES, is_queued, words};
use crate::backend::interface::{Buffer, Fill, Read, TensorBackend, View};
use std::{cell::Cell, ops::Range, rc::Rc};
use tilemul_core::error::{Result, error};
use tilemul_host::{Completion, HostArray, Pending, Workers};
use tilemul_kernel::profile::Limits;
use tilemul_ops::operation::Operation;
use wasm_bindgen::JsValue;

/// Past this, a loop that never lets the queue run would fill the memory with tensors that it has disposed of.
const MAX_ORPHANED_BYTES: usize = 256 << 20;
/// More zeros than this are cleared in the queue.
const MAX_CLEARED_BYTES: usize = 16 << 20;

pub struct CpuTensors {
    queue: Rc<Queue>,
    /// This is the cost of the operations of this batch that have run at once.
    spent: Cell<u64>,
}

impl CpuTensors {
    pub fn new(workers: Option<Workers>) -> Self {
        Self { queue: Queue::new(workers), spent: Cell::new(0) }
    }

    /// Gives a buffer its memory now. The queue runs first if that is the only way to get some back.
    fn take_memory(&self, buffer: &dyn Buffer) -> Result {
        if ORPHANED_BYTES.get() > MAX_ORPHANED_BYTES || words(buffer).reserve().is_err() {
            self.queue.finish();
        }
        words(buffer).reserve()
    }
}

impl TensorBackend for CpuTensors {
    fn limits(&self) -> Limits {
        Limits {
            // Rust allows no larger allocation in 32 bits.
            max_buffer_bytes: (1 << 31) - 16,
            // This keeps the temporary buffers of work that is cut into pieces small.
            max_binding_bytes: 16 << 20,
            max_groups_per_axis: u32::MAX,
            submit_work: u64::MAX,
            part_elements: 1 << 22,
            streams_rows: true,
        }
    }

    fn alloc(&self, bytes: usize, fill: Fill, _: &mut Vec<Completion>) -> Result<Box<dyn Buffer>> {
        let buffer = CpuBuffer::new(bytes.div_ceil(4), self.queue.last().is_some());
        if matches!(fill, Fill::Zeros | Fill::Write) {
            self.take_memory(&buffer)?;
        }
        if fill == Fill::Zeros && bytes > MAX_CLEARED_BYTES {
            self.queue.push(Step::Clear(words(&buffer).clone()));
        }
        Ok(Box::new(buffer))
    }

    fn write(&self, to: &dyn Buffer, bytes: Range<usize>, values: &HostArray, _: &mut Vec<Completion>) -> Result {
        values.copy_bytes(&mut bytemuck::cast_slice_mut(&mut words(to).to_write()?)[bytes])
    }

    fn read(&self, out: HostArray, may_clobber: bool) -> Box<dyn Read> {
        Box::new(Copying::new(self.queue.clone(), out, may_clobber))
    }

    fn start_batch(&self) {
        self.spent.set(0);
    }

    fn run(
        &self,
        operation: &Rc<dyn Operation>,
        inputs: &[Option<View>],
        output: View,
        causes: &mut Vec<Completion>,
    ) -> Result {
        let must_wait = inputs.iter().flatten().chain([&output]).any(|view| is_queued(view.buffer));
        let task = Task::new(operation.clone(), inputs, output);
        let spent = self.spent.get().saturating_add(task.cost);
        if must_wait || spent > BRIEF_COST || task.is_shared(&self.queue.team) {
            // A result that is next in line gets its memory now, so that the lack of it is the call's error.
            if self.queue.last().is_none() {
                self.take_memory(output.buffer)?;
            }
            causes.push(self.queue.push(Step::Compute(task)));
            return Ok(());
        }
        self.take_memory(output.buffer)?;
        self.spent.set(spent);
        causes.extend(task.at_once()?.err().map(|error| Completion::settled(Err(error))));
        Ok(())
    }

    fn import(&self, _: &JsValue, _: u64, _: &dyn Buffer, _: usize, _: &mut Vec<Completion>) -> Result {
        Err(error!(Unavailable, "fromBuffer: this context's tensors are on the CPU"))
    }

    fn export(&self, _: &dyn Buffer) -> Result<JsValue> {
        Err(error!(Unavailable, "the tensor is on the CPU, so it has no GPU buffer. Use read()"))
    }

    fn alive(&self) -> Result {
        Ok(())
    }

    fn submit(&self) {}

    fn sync(&self) -> Pending<'static> {
        let last = self.queue.last();
        Box::pin(async move {
            // A step's failure is for whoever reads its result.
            if let Some(done) = last {
                let _ = done.wait().await;
            }
            Ok(())
        })
    }

    fn pooled_bytes(&self) -> u64 {
        0
    }

    fn close(&self, is_idle: bool) {
        if is_idle {
            self.queue.abandon();
        }
    }
}
