use super::semaphore::{CPU, Permit};
use super::{ArrayCall, Destination, packed_block};
use crate::core::error::Result;
use crate::core::layout::OUTPUT;
use crate::core::memory::{Reader, Writer, zeroed};
use crate::core::ranges::CopyRanges;
use crate::host::TimeSlice;

const MAX_BYTES: u64 = 64 << 20;

impl ArrayCall {
    pub(super) async fn run_on_cpu(&self, to: &Destination<'_>) -> Result {
        let blocks = self.cpu_blocks();
        if blocks.count() == 0 {
            return Ok(());
        }
        let largest = blocks.largest();
        (to.checkpoint)(0.0)?;
        let _permit = Permit::acquire(&CPU, largest.total_elements() * 4, MAX_BYTES, &self.turn).await?;
        (to.checkpoint)(0.0)?;
        let mut memory: Vec<f32> = zeroed(largest.total_elements() as usize)?;
        let mut c = memory.as_mut_slice();
        let inputs: [&mut [f32]; OUTPUT] =
            std::array::from_fn(|input| c.split_off_mut(..largest.elements(input)).unwrap_or_default());
        let mut loaded: [Option<CopyRanges>; OUTPUT] = Default::default();

        for (index, block) in blocks.iter().enumerate() {
            let _slice = TimeSlice::start().await;
            if index > 0 {
                (to.checkpoint)(index as f64 / blocks.count() as f64)?;
            }
            for (operand, array) in self.inputs_of(&block.layout) {
                let ranges = CopyRanges::of(&block.layout, operand);
                if loaded[operand].as_ref() != Some(&ranges) {
                    array.gather(&ranges, &mut inputs[operand][..ranges.elements()])?;
                    loaded[operand] = Some(ranges);
                }
            }
            let readers: [_; OUTPUT] =
                std::array::from_fn(|input| block.layout.offsets[input].map(|_| Reader::of_floats(inputs[input])));
            packed_block(&*self.operation, &block).compute(&readers, &mut Writer::of_floats(c))?;
            if block.last {
                let ranges = CopyRanges::of(&block.layout, OUTPUT);
                to.out.scatter(&ranges, &c[..ranges.elements()])?;
            }
        }
        Ok(())
    }
}
