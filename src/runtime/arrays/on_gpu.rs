use super::semaphore::{GPU, Permit};
use super::{Call, Destination};
use crate::backend::gpu::{Download, Gpu, Operands, PooledBuffer, Usage};
use crate::core::error::Result;
use crate::host::{Completion, ReadbackTarget};
use crate::plan::blocks::Blocks;
use crate::plan::ranges::{CopyRanges, packed};
use crate::plan::{self, device::DeviceInfo};
use crate::problem::{A, B, BIAS, C};
use std::rc::Rc;

impl Call {
    /// `device` is what the planner is told: normally the GPU's own info.
    pub async fn run_on_gpu(&self, gpu: &Rc<Gpu>, device: &DeviceInfo, to: &Destination<'_>) -> Result {
        let blocks = Blocks::new(&self.problem, &device.streamed_budget(&self.problem));
        if blocks.count() == 0 {
            return Ok(());
        }
        let result_bytes = blocks.largest().elements(C) * 4;
        let bytes = blocks.largest().total_elements() * 4 + result_bytes as u64;
        let permit = Permit::acquire(&GPU, bytes, &|| (to.checkpoint)(0.0)).await?;
        // Queued tensor work goes first and by itself, so that neither's failure is the other's.
        gpu.flush();
        let result = gpu.acquire(Usage::Storage, result_bytes);
        let mut loaded: [Option<(CopyRanges, PooledBuffer)>; 3] = Default::default();
        let mut unfinished: Option<ReadbackTarget> = None;
        let mut earlier: Option<Completion> = None;

        for (index, block) in blocks.iter().enumerate() {
            gpu.alive()?;
            if index > 0 {
                (to.checkpoint)(index as f64 / blocks.count() as f64)?;
                permit.wake_waiting();
            }
            let target = unfinished
                .take()
                .unwrap_or_else(|| ReadbackTarget::new(to.out, CopyRanges::of(&block.problem, C), true));
            let mut causes = Vec::new();
            for (operand, array) in self.inputs_of(&block.problem) {
                let ranges = CopyRanges::of(&block.problem, operand);
                loaded[operand].take_if(|(held, _)| *held != ranges);
                if loaded[operand].is_none() {
                    let buffer = gpu.upload(array, &ranges, &target, &mut causes).await?;
                    loaded[operand] = Some((ranges, buffer));
                }
            }
            let [a, b, bias] = [A, B, BIAS].map(|operand| loaded[operand].as_ref().map(|(_, buffer)| &**buffer));
            let buffers = Operands { operands: [a, b, bias, Some(&result)], overflow_flag: None };
            gpu.launch(&plan::plan(&packed(&block.problem), device), &buffers, &mut causes);

            if block.last {
                let mut download = Download::new(gpu);
                download.append(&result, 0..target.ranges.elements());
                gpu.flush();
                causes.extend(earlier.take());
                download.receive_into(&target, causes).await?;
            } else {
                // One block may run while the next uploads, but no more: a stop must take effect soon.
                causes.push(gpu.finished());
                if let Some(earlier) = earlier.replace(Completion::all(causes)) {
                    target.prepare_during(&earlier).await?;
                    gpu.hasten(&earlier).await?;
                }
                unfinished = Some(target);
            }
        }
        Ok(())
    }
}
