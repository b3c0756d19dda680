use super::semaphore::{CPU, Permit};
use super::{Call, Destination};
use crate::core::error::Result;
use crate::cpu::{
    self,
    memory::{Source, Target, zeroed},
};
use crate::host::TimeSlice;
use crate::plan::blocks::{Blocks, Budget};
use crate::plan::ranges::{CopyRanges, packed};
use crate::problem::{A, B, BIAS, C};

impl Call {
    pub async fn run_on_cpu(&self, to: &Destination<'_>) -> Result {
        let blocks = Blocks::new(&self.problem, &Budget::cpu(&self.problem));
        if blocks.count() == 0 {
            return Ok(());
        }
        let largest = blocks.largest();
        let permit = Permit::acquire(&CPU, largest.total_elements() * 4, &|| (to.checkpoint)(0.0)).await?;
        let mut memory: Vec<f32> = zeroed(largest.total_elements() as usize)?;
        let (a, rest) = memory.split_at_mut(largest.elements(A));
        let (b, rest) = rest.split_at_mut(largest.elements(B));
        let (bias, c) = rest.split_at_mut(largest.elements(BIAS));
        let inputs = [a, b, bias];
        let mut loaded: [Option<CopyRanges>; 3] = Default::default();

        for (index, block) in blocks.iter().enumerate() {
            let _slice = TimeSlice::start().await;
            if index > 0 {
                (to.checkpoint)(index as f64 / blocks.count() as f64)?;
                permit.wake_waiting();
            }
            for (operand, array) in self.inputs_of(&block.problem) {
                let ranges = CopyRanges::of(&block.problem, operand);
                if loaded[operand].as_ref() != Some(&ranges) {
                    array.gather(&ranges, &mut inputs[operand][..ranges.elements()])?;
                    loaded[operand] = Some(ranges);
                }
            }
            cpu::run(
                &packed(&block.problem),
                [A, B, BIAS].map(|operand| Source::F32(inputs[operand])),
                Target::F32(c),
            )?;
            if block.last {
                let ranges = CopyRanges::of(&block.problem, C);
                to.out.scatter(&ranges, &c[..ranges.elements()])?;
            }
        }
        Ok(())
    }
}
