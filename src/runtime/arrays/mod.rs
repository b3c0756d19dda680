//! Calls on plain arrays, streamed block by block through bounded memory on either backend.

mod calibrate;
mod on_cpu;
mod on_gpu;
mod semaphore;

pub use calibrate::calibrate;

use crate::backend::gpu::Gpu;
use crate::core::blocks::{Block, Blocks};
use crate::core::error::{Code, Result, stopped};
use crate::core::layout::{Layout, OUTPUT};
use crate::core::ranges::packed;
use crate::host::{Completion, HostArray, ResultArray, Workers};
use crate::kernel::profile::Profile;
use crate::ops::operation::Streamable;
use std::{cell::RefCell, rc::Rc};

pub struct ArrayCall {
    pub operation: Box<dyn Streamable>,
    pub inputs: [Option<HostArray>; OUTPUT],
    /// Whether the tuner hears of it.
    pub tunes: bool,
    /// Its place in line, while it waits for memory.
    turn: RefCell<Completion>,
}

/// What the caller provides for one run of a call.
pub struct Attempt<'a> {
    /// Must not overlap an input, unless it is one operand of an add on the CPU.
    pub out: &'a ResultArray,
    pub workers: Option<&'a Workers>,
    /// Told the fraction done between blocks. An error stops the call.
    pub checkpoint: &'a dyn Fn(f64) -> Result,
}

impl ArrayCall {
    pub fn new(operation: Box<dyn Streamable>, inputs: [Option<HostArray>; OUTPUT]) -> Self {
        Self { operation, inputs, tunes: true, turn: RefCell::default() }
    }

    /// Ends a wait for memory, during which the call comes to no checkpoint.
    pub fn interrupt(&self) {
        self.turn.borrow().settle(Err(stopped()));
    }

    /// On a GPU, or else the CPU.
    pub async fn run(&self, gpu: Option<&Rc<Gpu>>, attempt: &Attempt<'_>) -> Result {
        let Some(gpu) = gpu else { return self.run_on_cpu(attempt).await };
        // When a kernel is retired, another takes over.
        loop {
            let retired = gpu.profile.borrow().broken.len();
            match self.run_on_gpu(gpu, attempt).await {
                Err(error) if error.code == Code::GpuError && gpu.profile.borrow().broken.len() > retired => {}
                outcome => return outcome,
            }
        }
    }

    fn gpu_blocks(&self, gpu: &Profile) -> (Blocks<'_>, Box<dyn Streamable>) {
        let (blocks, operation) = self.operation.streamed(gpu);
        (blocks.paced(gpu.limits.streamed_work()), operation)
    }

    /// The inputs that a block reads.
    fn inputs_of<'a>(&'a self, block: &'a Layout) -> impl Iterator<Item = (usize, &'a HostArray)> {
        let present = self.inputs.iter().enumerate().filter(|(operand, _)| block.offsets[*operand].is_some());
        present.filter_map(|(operand, array)| Some((operand, array.as_ref()?)))
    }

    /// The kernel for the first block.
    pub fn kernel_name(&self, gpu: Option<&Profile>) -> String {
        let (blocks, operation) = gpu.map_or_else(|| self.operation.streamed_on_cpu(1), |gpu| self.gpu_blocks(gpu));
        blocks.iter().next().map_or_else(|| "none".into(), |block| packed_block(&*operation, &block).kernel_name(gpu))
    }
}

/// A block's work, over dense copies of its operands.
fn packed_block(operation: &dyn Streamable, block: &Block) -> Box<dyn Streamable> {
    operation.for_block(Block { layout: packed(&block.layout), ..*block })
}
