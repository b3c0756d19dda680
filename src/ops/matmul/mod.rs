//! c = activation(alpha · a · b + beta · bias), with NumPy's shape rules.

pub mod arrays;
pub mod choice;
mod cpu;
mod epilogue;
mod gpu;
pub mod mma;
mod product;
mod rule;

pub use product::{A, B, BIAS, C, Epilogue, Matmul, Precision};
pub use rule::Gemm;

use super::operation::{Operands, Operation, Streamable};
use crate::core::blocks::{Block, Blocks, Budget};
use crate::core::error::Result;
use crate::core::layout::Layout;
use crate::core::memory::{Reader, Writer};
use crate::kernel::dispatch::Plan;
use crate::kernel::profile::Profile;

impl Operation for Matmul {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        let budget = Budget { depth: mma::max_depth(self, gpu), ..gpu.limits.resident_budget() };
        let mut plan = Plan::default();
        for block in Blocks::new(&self.layout, &budget).iter() {
            let block = self.block(block);
            let choice = choice::choose(&block, gpu);
            gpu::plan(block, choice, operands, &mut plan);
        }
        plan
    }

    fn compute(&self, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        cpu::compute(self, inputs, output.floats())
    }

    fn reads(&self, input: usize) -> bool {
        self.layout.offsets[input].is_some()
    }
}

impl Streamable for Matmul {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn streamed_budget(&self, gpu: &Profile) -> Budget {
        Budget { depth: mma::max_depth(self, gpu), ..gpu.limits.streamed_budget() }
    }

    fn for_block(&self, block: Block) -> Box<dyn Streamable> {
        Box::new(self.block(block))
    }

    fn kernel_name(&self, gpu: Option<&Profile>) -> String {
        gpu.map_or_else(|| cpu::kernel_name(&self.layout).into(), |gpu| choice::describe(self, gpu))
    }
}
