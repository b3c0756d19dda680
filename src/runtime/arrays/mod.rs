//! Calls on plain arrays, streamed block by block through bounded memory on either backend.

mod calibrate;
mod on_cpu;
mod on_gpu;
mod semaphore;

pub use calibrate::calibrate;

use crate::core::blocks::{Block, Blocks, Budget};
use crate::core::error::Result;
use crate::core::layout::{Layout, OUTPUT};
use crate::core::ranges::packed;
use crate::host::HostArray;
use crate::kernel::profile::Profile;
use crate::ops::operation::Streamable;

pub struct ArrayCall {
    pub operation: Box<dyn Streamable>,
    pub inputs: [Option<HostArray>; OUTPUT],
}

pub struct Destination<'a> {
    /// Must not overlap an input, unless it is one operand of an add on the CPU.
    pub out: &'a HostArray,
    /// Told the fraction done between blocks. An error stops the call.
    pub checkpoint: &'a dyn Fn(f64) -> Result,
}

impl ArrayCall {
    /// For a GPU, or else the CPU.
    fn blocks(&self, gpu: Option<&Profile>) -> Blocks<'_> {
        let layout = self.operation.layout();
        Blocks::new(layout, &gpu.map_or_else(|| Budget::cpu(layout), |gpu| self.operation.streamed_budget(gpu)))
    }

    /// The inputs that a block reads.
    fn inputs_of<'a>(&'a self, block: &'a Layout) -> impl Iterator<Item = (usize, &'a HostArray)> {
        let present = self.inputs.iter().enumerate().filter(|(operand, _)| block.offsets[*operand].is_some());
        present.filter_map(|(operand, array)| Some((operand, array.as_ref()?)))
    }

    /// A block's work, over dense copies of its operands.
    fn packed(&self, block: &Block) -> Box<dyn Streamable> {
        self.operation.for_block(Block { layout: packed(&block.layout), ..*block })
    }

    /// The kernel for the first block.
    pub fn kernel_name(&self, gpu: Option<&Profile>) -> String {
        self.blocks(gpu).iter().next().map_or_else(|| "none".into(), |block| self.packed(&block).kernel_name(gpu))
    }
}
