//! Streams a call on arrays through a GPU.

use crate::buffer::Usage;
use crate::download::Download;
use crate::executor::Gpu;
use crate::launcher::Resources;
use crate::pool::PooledBuffer;
use crate::upload::{Uploader, staging_bytes};
use tilemul_core::error::{Code, Result};
use tilemul_core::layout::OUTPUT;
use tilemul_core::partition::{Part, Partition};
use tilemul_core::ranges::{CopyRanges, packed};
use tilemul_host::array_call::{ArrayCall, Attempt};
use tilemul_host::semaphore::{GPU, Permit};
use tilemul_host::{Completion, ReadbackTarget};
use tilemul_kernel::profile::Profile;
use tilemul_ops::operation::{Divisible, Operands};
use tilemul_rules::free_list::Lifetime;

fn parts<'a>(operation: &'a dyn Divisible, gpu: &Profile) -> (Partition<'a>, Box<dyn Divisible>) {
    let (parts, whole) = operation.gpu_parts(gpu);
    (parts.paced(gpu.limits.streamed_work()), whole)
}

fn packed_part(operation: &dyn Divisible, part: &Part) -> Box<dyn Divisible> {
    operation.for_part(Part { layout: packed(&part.layout), ..*part })
}

fn first_part(operation: &dyn Divisible, gpu: &Profile) -> Option<Box<dyn Divisible>> {
    let (parts, whole) = parts(operation, gpu);
    parts.iter().next().map(|part| packed_part(&*whole, &part))
}

impl Gpu {
    pub async fn stream_parts(&self, operation: &dyn Divisible, call: &ArrayCall, attempt: &Attempt<'_>) -> Result {
        // When a kernel is retired, another takes over.
        loop {
            let retired = self.profile.get().broken.len();
            match stream(self, operation, call, attempt).await {
                Err(error) if error.code == Code::GpuError && self.profile.get().broken.len() > retired => {}
                outcome => return outcome,
            }
        }
    }

    /// Starts to compile what the first part needs.
    pub fn compile_first_part(&self, operation: &dyn Divisible) -> Completion {
        let part = first_part(operation, &self.profile.get());
        part.map_or(Completion::settled(Ok(())), |part| {
            self.prepare(&*part, &Operands::packed(part.layout())).compiled()
        })
    }

    /// Names the kernel that the first part would use.
    pub fn kernel_name(&self, operation: &dyn Divisible) -> String {
        let gpu = self.profile.get();
        first_part(operation, &gpu).map(|part| part.kernel_name(&gpu)).unwrap_or_default()
    }
}

async fn stream(gpu: &Gpu, operation: &dyn Divisible, call: &ArrayCall, attempt: &Attempt<'_>) -> Result {
    let submitter = &gpu.submitter;
    let (parts, whole) = parts(operation, &gpu.profile.get());
    let largest = parts.largest();
    let result_bytes = parts.largest().elements(OUTPUT) * 4;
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
        let operation = packed_part(&*whole, &part);
        let operands = Operands::packed(&part.layout);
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
        let resources = Resources { input, output: &result, error_flag: None };
        for _ in 0..call.repeats {
            gpu.execute(&program, &*operation, &operands, &resources, &mut causes);
        }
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
