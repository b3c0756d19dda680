//! Tensors in wasm memory. Small operations are done before they return, and large products are queued.

mod kernel_choice;
mod queue;
mod run;
mod threads;
mod words;

pub use threads::{Store, run_blocks};

use super::interface::{Backend, Buffer, Fill, Pending, Read, View};
use crate::core::error::{Result, error};
use crate::core::ranges::CopyRanges;
use crate::host::{Completion, HostArray, Workers};
use crate::kernel::profile::Limits;
use crate::ops::operation::Operation;
use queue::{Queue, Step};
use run::Run;
use std::cell::{Cell, RefCell};
use std::{ops::Range, rc::Rc};
use wasm_bindgen::JsValue;
use words::{CpuBuffer, ORPHANED_BYTES, is_queued, words};

/// Past this, a loop that never lets the queue run would fill the memory with tensors that it has disposed of.
const MAX_ORPHANED_BYTES: usize = 256 << 20;

pub struct Cpu {
    workers: Option<Workers>,
    queue: RefCell<Queue>,
    is_running: Cell<bool>,
}

impl Cpu {
    pub fn new(workers: Option<Workers>) -> Rc<Self> {
        Rc::new(Self { workers, queue: RefCell::default(), is_running: Cell::new(false) })
    }
}

impl Backend for Rc<Cpu> {
    fn limits(&self) -> Limits {
        Limits {
            // Rust allows no larger allocation in 32 bits.
            max_buffer_bytes: (1 << 31) - 16,
            // Keeps the temporary buffers of work that is cut into pieces small.
            max_binding_bytes: 16 << 20,
            max_groups_per_axis: u32::MAX,
            submit_work: u64::MAX,
            block_elements: 1 << 22,
        }
    }

    fn alloc(&self, bytes: usize, fill: Fill, _: &mut Vec<Completion>) -> Result<Box<dyn Buffer>> {
        let buffer = CpuBuffer::new(bytes.div_ceil(4));
        if ORPHANED_BYTES.get() > MAX_ORPHANED_BYTES {
            self.finish_queue();
        }
        if fill != Fill::Operation && words(&buffer).values().is_err() {
            self.finish_queue();
            words(&buffer).values()?;
        }
        Ok(Box::new(buffer))
    }

    fn write(&self, to: &dyn Buffer, bytes: Range<usize>, values: &HostArray, _: &mut Vec<Completion>) -> Result {
        values.copy_bytes(&mut bytemuck::cast_slice_mut(&mut words(to).values()?.borrow_mut())[bytes])
    }

    fn read(&self, out: HostArray, spoilable: bool) -> Box<dyn Read> {
        Box::new(Copying { cpu: self.clone(), out, spoilable, filled: 0, queued: Vec::new() })
    }

    fn run(
        &self,
        operation: Rc<dyn Operation>,
        inputs: &[Option<View>],
        output: View,
        causes: &mut Vec<Completion>,
    ) -> Result {
        let must_wait = inputs.iter().flatten().chain([&output]).any(|view| is_queued(view.buffer));
        let run = Run::new(operation, inputs, output);
        if must_wait || run.large_product().is_some() {
            causes.push(self.enqueue(Step::Run(run)));
        } else if let Err(error) = run.at_once()? {
            causes.push(Completion::settled(Err(error)));
        }
        Ok(())
    }

    fn import(&self, _: &JsValue, _: u64, _: &dyn Buffer, _: usize, _: &mut Vec<Completion>) -> Result {
        Err(error!(Unavailable, "fromBuffer: this context's tensors are on the CPU"))
    }

    fn export(&self, _: &dyn Buffer) -> Result<JsValue> {
        Err(error!(Unavailable, "the tensor is on the CPU, so it has no GPU buffer"))
    }

    fn alive(&self) -> Result {
        Ok(())
    }

    fn sync(&self) -> Pending {
        let last = self.queue.borrow().back().map(|(_, done)| done.clone());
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
            self.drop_queue();
        }
    }
}

struct Copying {
    cpu: Rc<Cpu>,
    out: HostArray,
    spoilable: bool,
    filled: usize,
    /// Parts that had to wait. They stay out of `out` until they are known to be good.
    queued: Vec<(CopyRanges, HostArray, Completion)>,
}

impl Read for Copying {
    fn append(&mut self, from: &dyn Buffer, range: Range<usize>) -> Result {
        let place = CopyRanges::contiguous(self.filled, range.len());
        self.filled += range.len();
        if !is_queued(from) {
            return self.out.scatter(&place, &words(from).values()?.borrow()[range]);
        }
        let part = if self.spoilable {
            self.out.part(self.filled - range.len()..self.filled)?
        } else {
            HostArray::allocate(range.len())?
        };
        let done = self.cpu.enqueue(Step::Read(words(from).clone(), range, part.clone()));
        self.queued.push((place, part, done));
        Ok(())
    }

    fn finish(self: Box<Self>, causes: Vec<Completion>) -> Pending<HostArray> {
        Box::pin(async move {
            Completion::all(causes).wait().await?;
            for (place, part, done) in &self.queued {
                done.wait().await?;
                if !self.spoilable {
                    self.out.scatter_from(place, 0..place.elements(), part)?;
                }
            }
            Ok(self.out)
        })
    }
}
