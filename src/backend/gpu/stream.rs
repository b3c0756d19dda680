//! Streams a call on arrays through a GPU.

use super::buffer::Usage;
use super::download::Download;
use super::executor::Gpu;
use super::launcher::Resources;
use super::pipelines::describe;
use super::pool::PooledBuffer;
use super::upload::{Uploader, staging_bytes};
use crate::backend::array_call::{ArrayCall, Attempt, packed_part};
use crate::backend::interface::{ArrayBackend, Pending};
use crate::backend::rules::free_list::Lifetime;
use crate::backend::semaphore::{GPU, Permit};
use crate::core::error::{Code, Result};
use crate::core::layout::OUTPUT;
use crate::core::partition::Partition;
use crate::core::ranges::CopyRanges;
use crate::host::{Completion, ReadbackTarget};
use crate::kernel::profile::{Kind, Profile};
use crate::ops::operation::{Divisible, Operands};
use wasm_bindgen::JsValue;

fn parts<'a>(operation: &'a dyn Divisible, gpu: &Profile) -> (Partition<'a>, Box<dyn Divisible>) {
    let (parts, whole) = operation.gpu_parts(gpu);
    (parts.paced(gpu.limits.streamed_work()), whole)
}

fn first_part(operation: &dyn Divisible, gpu: &Profile) -> Option<Box<dyn Divisible>> {
    let (parts, whole) = parts(operation, gpu);
    parts.iter().next().map(|part| packed_part(&*whole, &part))
}

/// Describes the shader that an operation is likely to need first, on a GPU that has yet to open.
pub fn first_shader(operation: &dyn Divisible) -> Option<JsValue> {
    let gpu = Profile::new(Kind::Computer);
    let part = first_part(operation, &gpu)?;
    describe(part.plan(&Operands::packed(part.layout()), &gpu).dispatches.first()?).ok()
}

impl ArrayBackend for Gpu {
    fn stream<'a>(&'a self, call: &'a ArrayCall, attempt: &'a Attempt<'a>) -> Pending<'a> {
        Box::pin(async move {
            // When a kernel is retired, another takes over.
            loop {
                let retired = self.profile.get().broken.len();
                match stream(self, call, attempt).await {
                    Err(error) if error.code == Code::GpuError && self.profile.get().broken.len() > retired => {}
                    outcome => return outcome,
                }
            }
        })
    }

    fn kernel_name(&self, operation: &dyn Divisible) -> String {
        let gpu = self.profile.get();
        first_part(operation, &gpu).map_or_else(|| "none".into(), |part| part.kernel_name(Some(&gpu)))
    }
}

async fn stream(gpu: &Gpu, call: &ArrayCall, attempt: &Attempt<'_>) -> Result {
    let (submitter, (parts, whole)) = (&gpu.submitter, parts(&*call.operation, &gpu.profile.get()));
    if parts.count() == 0 {
        return Ok(());
    }
    let (largest, result_bytes) = (parts.largest(), parts.largest().elements(OUTPUT) * 4);
    let staging = largest.inputs().map(|input| staging_bytes(submitter, largest.elements(input))).max();
    // The pool rounds a buffer up by as much as an eighth.
    let bytes = (largest.total_elements() * 4 + result_bytes as u64) * 9 / 8;
    // What is staged before the call returns needs no other copy. That pays while the pool can keep those buffers.
    let input_bytes = largest.total_elements() * 4 - result_bytes as u64;
    let allowance = (2 * input_bytes).min(gpu.profile.limits().pool_bytes().saturating_sub(bytes));
    let bytes = bytes + allowance.max(staging.unwrap_or(0));
    (attempt.checkpoint)(0.0)?;
    let _permit = Permit::acquire(&GPU, bytes, gpu.profile.limits().streaming_bytes(), &call.turn).await?;
    submitter.seal();
    submitter.drain().await;
    (attempt.checkpoint)(0.0)?;
    // Queued tensor work goes first and by itself, so that neither's failure is the other's.
    submitter.flush();
    let result = submitter.pool.acquire(Usage::Storage, result_bytes, Lifetime::Long);
    let mut loaded: [Option<(CopyRanges, PooledBuffer)>; OUTPUT] = Default::default();
    let mut unfinished: Option<ReadbackTarget> = None;
    let mut earlier: Option<Completion> = None;
    let mut uploader = Uploader { submitter, call, allowance: allowance as usize };

    for (index, part) in parts.iter().enumerate() {
        submitter.device.alive()?;
        if index > 0 {
            (attempt.checkpoint)(index as f64 / parts.count() as f64)?;
        }
        let target = unfinished
            .take()
            .unwrap_or_else(|| ReadbackTarget::new(attempt.out, CopyRanges::of(&part.layout, OUTPUT), true));
        let (operation, operands) = (packed_part(&*whole, &part), Operands::packed(&part.layout));
        // The shaders compile during the uploads.
        let (mut program, version, mut causes) =
            (gpu.prepare(&*operation, &operands), gpu.profile.version(), Vec::new());
        for (operand, input) in call.inputs_of(&part.layout) {
            let ranges = CopyRanges::of(&part.layout, operand);
            loaded[operand].take_if(|(held, _)| *held != ranges);
            if loaded[operand].is_none() {
                let buffer = uploader.upload(input, &ranges, &target, &mut causes).await?;
                loaded[operand] = Some((ranges, buffer));
            }
        }
        let compiled = program.compiled();
        if !compiled.has_succeeded() {
            submitter.flush();
            submitter.poller.wait(&compiled).await?;
            submitter.flush();
        }
        if gpu.profile.version() != version {
            program = gpu.prepare(&*operation, &operands);
        }
        let input = &|index: usize| loaded[index].as_ref().map(|(_, buffer)| &**buffer);
        gpu.execute(
            &program,
            &*operation,
            &operands,
            &Resources { input, output: &result, error_flag: None },
            &mut causes,
        );
        if call.tunes {
            gpu.tuner.observe(&program.plan, &*operation, &operands);
        }

        if part.last {
            let mut download = Download::new(submitter);
            download.append(&result, 0..target.ranges.elements());
            submitter.flush();
            causes.extend(earlier.take());
            download.receive_into(&target, causes).await?;
        } else {
            // One part may run while the next uploads, but no more: a stop must take effect soon.
            causes.push(submitter.request_proof());
            submitter.flush();
            if let Some(earlier) = earlier.replace(Completion::all(causes)) {
                target.prepare_during(&earlier).await?;
                submitter.poller.wait(&earlier).await?;
            }
            unfinished = Some(target);
        }
    }
    Ok(())
}
