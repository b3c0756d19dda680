//! Copies into a block format, or of bytes: of its own blocks as they are, or of other values by rounding.

use crate::operation::{KnownAnswer, Operands, Operation};
use crate::rows::Rows;
use std::rc::Rc;
use tilemul_arithmetic::parts::{CpuParts, PART_ELEMENTS, Threads};
use tilemul_core::dtype::Dtype;
use tilemul_core::layout::{Axis, Layout};
use tilemul_core::memory::{LINE, required};
use tilemul_core::partition::{Partition, WORK_PER_ELEMENT};
use tilemul_kernel::dispatch::{Access, Dispatch, LANES, Mode, Plan, Resource};
use tilemul_kernel::profile::Profile;
use tilemul_kernel::shaders;
use tilemul_kernel::uniform::uniform;

#[derive(Hash)]
pub struct BlockCopy {
    /// This counts elements, and is a whole number of blocks.
    pub count: usize,
    /// Without it, the dtypes are the same.
    pub rounded_bits: Option<usize>,
}

uniform! {
    struct RoundParams { x_offset: u32, y_offset: u32, blocks: u32 }
}

uniform! {
    struct CopyParams { source_start: u32, start: u32, end: u32 }
}

impl Operation for BlockCopy {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        let (mut plan, input, format) = (Plan::default(), operands.input(0), operands.output.dtype.format());
        let most = (Rows::piece_limit(&gpu.limits, 1) / format.block).max(1) * format.block;
        for start in (0..self.count).step_by(most) {
            let elements = start..self.count.min(start.saturating_add(most));
            let (blocks, work) = (elements.len() / format.block, elements.len() as u64 * WORK_PER_ELEMENT);
            if let Some(bits) = self.rounded_bits {
                let mut dispatch = Dispatch::new(&shaders::ROUND_BLOCKS, blocks.div_ceil(LANES), work);
                dispatch.shader.set("BLOCK", format.block);
                if operands.output.dtype != Dtype::Bit {
                    dispatch.shader.set("BITS", bits);
                }
                let x_offset = dispatch.read("x", input, elements.clone(), Access::Elements);
                let y_offset = dispatch.write("y", operands.output(), elements, Access::Elements);
                dispatch.set_params(&RoundParams { x_offset, y_offset, blocks: blocks as u32 });
                plan.push(dispatch);
                continue;
            }
            for plane in 0..format.planes.len() {
                let [from, to] = [operands.inputs[0].unwrap_or(operands.output), operands.output]
                    .map(|operand| operand.bytes_in(plane, elements.clone()));
                let bytes = to.len();
                let mut dispatch = Dispatch::new(&shaders::COPY_BYTES, (bytes / 4 + 2).div_ceil(LANES), work / 2);
                let source_start = dispatch.bind_range("source", Resource::Input(0), Mode::Read, from);
                let start = dispatch.bind_range("copy", Resource::Output, Mode::Write, to);
                dispatch.set_params(&CopyParams { source_start, start, end: start + bytes as u32 });
                plan.push(dispatch);
            }
        }
        plan
    }

    fn takes_tables(&self) -> bool {
        true
    }

    fn known_answers(&self, operands: &Operands, gpu: &Profile) -> Vec<KnownAnswer> {
        let block = operands.output.dtype.format().block;
        let copy = Self { count: 11 * block, ..*self };
        let operands = operands.resized(&|_, _| [block, copy.count]);
        vec![KnownAnswer::new("write", Rc::new(copy), operands, gpu)]
    }

    fn cost(&self) -> u64 {
        self.count as u64 * 2 * WORK_PER_ELEMENT
    }

    fn cpu_parts(&self, _: Threads) -> CpuParts<'_> {
        let layout = Layout::new(vec![Axis::UNIT, Axis::new(self.count, &[1], 1), Axis::UNIT], &[true]);
        CpuParts::unshared(Partition::grown(layout, &[PART_ELEMENTS, 1], &|_| false), |part, inputs, output| {
            let (input, mut spare) = (required(inputs, 0), [0.0; LINE]);
            let (first, end) = (part.corner[1], part.corner[1] + part.layout.outputs());
            if self.rounded_bits.is_none() {
                output.copy_blocks(input, first..end, first);
                return Ok(());
            }
            for start in (first..end).step_by(LINE) {
                output.write(start, input.line(start, 1, &mut spare[..LINE.min(end - start)]));
            }
            Ok(())
        })
    }
}
