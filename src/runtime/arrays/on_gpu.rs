use super::semaphore::{GPU, Permit};
use super::{ArrayCall, Attempt, packed_block};
use crate::backend::gpu::{Download, Gpu, PooledBuffer, Resources, Usage};
use crate::core::error::Result;
use crate::core::layout::OUTPUT;
use crate::core::ranges::CopyRanges;
use crate::host::{Completion, ReadbackTarget};
use crate::kernel::profile::{Kind, Profile};
use crate::ops::operation::Operands;
use std::rc::Rc;

impl ArrayCall {
    /// The shader that this call is likely to need first, on a GPU that has yet to open.
    pub fn first_shader(&self) -> Option<String> {
        let gpu = Profile::new(Kind::Computer);
        let (blocks, whole) = self.gpu_blocks(&gpu);
        let block = blocks.iter().next()?;
        let plan = packed_block(&*whole, &block).plan(&Operands::packed(&block.layout), &gpu);
        plan.dispatches.first()?.shader.source()
    }

    pub(super) async fn run_on_gpu(&self, gpu: &Rc<Gpu>, attempt: &Attempt<'_>) -> Result {
        let (blocks, whole) = self.gpu_blocks(&gpu.profile.borrow());
        if blocks.count() == 0 {
            return Ok(());
        }
        let result_bytes = blocks.largest().elements(OUTPUT) * 4;
        let staging = (0..OUTPUT).map(|input| gpu.upload_staging_bytes(blocks.largest().elements(input))).max();
        // The pool rounds a buffer up by as much as an eighth.
        let bytes = (blocks.largest().total_elements() * 4 + result_bytes as u64) * 9 / 8 + staging.unwrap_or(0);
        let limit = gpu.profile.borrow().limits.streaming_bytes();
        (attempt.checkpoint)(0.0)?;
        let _permit = Permit::acquire(&GPU, bytes, limit, &self.turn).await?;
        gpu.seal();
        gpu.drain().await;
        (attempt.checkpoint)(0.0)?;
        // Queued tensor work goes first and by itself, so that neither's failure is the other's.
        gpu.flush();
        let result = gpu.acquire(Usage::Storage, result_bytes);
        let mut loaded: [Option<(CopyRanges, PooledBuffer)>; OUTPUT] = Default::default();
        let mut unfinished: Option<ReadbackTarget> = None;
        let mut earlier: Option<Completion> = None;

        for (index, block) in blocks.iter().enumerate() {
            gpu.alive()?;
            if index > 0 {
                (attempt.checkpoint)(index as f64 / blocks.count() as f64)?;
            }
            let target = unfinished
                .take()
                .unwrap_or_else(|| ReadbackTarget::new(attempt.out, CopyRanges::of(&block.layout, OUTPUT), true));
            let (operation, operands) = (packed_block(&*whole, &block), Operands::packed(&block.layout));
            let plan = operation.plan(&operands, &gpu.profile.borrow());
            let (compiled, mut causes) = (gpu.compile_plan(&plan), Vec::new());
            for (operand, array) in self.inputs_of(&block.layout) {
                let ranges = CopyRanges::of(&block.layout, operand);
                loaded[operand].take_if(|(held, _)| *held != ranges);
                if loaded[operand].is_none() {
                    let buffer = gpu.upload(array, &ranges, &target, &mut causes).await?;
                    loaded[operand] = Some((ranges, buffer));
                }
            }
            if !compiled.has_succeeded() {
                gpu.flush();
                gpu.hasten(&compiled).await?;
                gpu.flush();
            }
            let input = &|index: usize| loaded[index].as_ref().map(|(_, buffer)| &**buffer);
            if gpu.launch(&plan, &Resources { input, output: &result, refusal: None }, &mut causes) {
                gpu.check_kernels(&plan, &*operation, &operands, &mut causes);
            }
            if self.tunes {
                gpu.observe(&plan, &*operation, &operands);
            }

            if block.last {
                let mut download = Download::new(gpu);
                download.append(&result, 0..target.ranges.elements());
                gpu.flush();
                causes.extend(earlier.take());
                download.receive_into(&target, causes).await?;
            } else {
                // One block may run while the next uploads, but no more: a stop must take effect soon.
                causes.push(gpu.request_audit());
                gpu.flush();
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
