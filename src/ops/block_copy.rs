//! Copies into a block format: of its own blocks as they are, or of other values by rounding.

use super::operation::{Operands, Operation, required};
use crate::core::blocks::WORK_PER_ELEMENT;
use crate::core::dtype::codes::GROUP;
use crate::core::error::Result;
use crate::core::memory::{LINE, Reader, Writer};
use crate::kernel::dispatch::{Access, Dispatch, LANES, Plan, Resource};
use crate::kernel::{profile::Profile, uniform::uniform};
use crate::ops::rows::Rows;
use crate::shaders;

pub struct BlockCopy {
    /// Of elements, in whole blocks.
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
            let elements = start..self.count.min(start + most);
            let (blocks, work) = (elements.len() / GROUP, elements.len() as u64 * WORK_PER_ELEMENT);
            if let Some(bits) = self.rounded_bits {
                let mut dispatch = Dispatch::new(&shaders::ROUND_BLOCKS, blocks.div_ceil(LANES), work);
                dispatch.shader.set("BITS", bits);
                let x_offset = dispatch.read("x", input, elements.clone(), Access::Elements);
                let y_offset = dispatch.write("y", operands.output(), elements, Access::Elements);
                dispatch.set_params(&RoundParams { x_offset, y_offset, blocks: blocks as u32 });
                plan.push(dispatch);
                continue;
            }
            for plane in 0..format.planes.len() {
                let [from, to] = [operands.inputs[0].unwrap_or(operands.output), operands.output]
                    .map(|operand| operand.bytes_in(plane, elements.clone()));
                let halves = to.len() / 2;
                let mut dispatch = Dispatch::new(&shaders::COPY_HALVES, (halves / 2 + 1).div_ceil(LANES), work / 2);
                let source_start = dispatch.bind_part("source", Resource::Input(0), from) / 2;
                let start = dispatch.bind_part("copy", Resource::Output, to) / 2;
                dispatch.set_params(&CopyParams { source_start, start, end: start + halves as u32 });
                plan.push(dispatch);
            }
        }
        plan
    }

    fn compute(&self, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        let (input, mut spare) = (required(inputs, 0), [0.0; LINE]);
        if self.rounded_bits.is_none() {
            output.copy_blocks(input, self.count);
            return Ok(());
        }
        for start in (0..self.count).step_by(LINE) {
            output.write(start, input.line(start, 1, &mut spare[..LINE.min(self.count - start)]));
        }
        Ok(())
    }
}
