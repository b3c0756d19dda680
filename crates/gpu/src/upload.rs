//! Copies from JavaScript to GPU buffers, never through wasm memory.

use crate::buffer::{Buffer, Usage};
use crate::pool::PooledBuffer;
use crate::submitter::Submitter;
use std::{collections::VecDeque, rc::Rc};
use tilemul_core::error::Result;
use tilemul_core::ranges::CopyRanges;
use tilemul_host::array_call::{ArrayCall, Input};
use tilemul_host::{Completion, HostArray, ReadbackTarget, TimeSlice};
use tilemul_rules::free_list::Lifetime;

/// Above this, a reused mapped buffer is up to four times as fast as `writeBuffer`.
const DIRECT_ELEMENTS: usize = 1 << 16;
const CHUNKS_IN_FLIGHT: usize = 8;

/// Gives the most bytes of staging that an upload holds.
pub fn staging_bytes(submitter: &Submitter, elements: usize) -> u64 {
    if elements <= DIRECT_ELEMENTS {
        0
    } else {
        4 * submitter.chunk_elements(elements) as u64 * CHUNKS_IN_FLIGHT as u64
    }
}

/// Copies a `Uint8Array` before it returns, ahead of any queued command.
pub fn write_bytes(
    submitter: &Rc<Submitter>,
    to: &PooledBuffer,
    offset: usize,
    bytes: &HostArray,
) -> Result<Completion> {
    // Some browsers send writes with the next submit, and drop them with it.
    let breadcrumb = submitter.breadcrumb();
    let length = bytes.length() as usize;
    let queue = submitter.device.raw.queue();
    let chunk = submitter.chunk_elements(length / 4) * 4;
    let mut written = Ok(());
    let accepted = submitter.device.scoped(&mut || {
        written = (0..length).step_by(chunk).try_for_each(|start| {
            queue.write_array(to.as_js(), offset + start, bytes.subarray(start..length.min(start + chunk))?.as_js());
            Ok(())
        });
        queue.write_slice(breadcrumb.ring.as_js(), breadcrumb.offset, &breadcrumb.serial.0.to_le_bytes());
    });
    let causes = vec![to.allocated.clone(), breadcrumb.ring.allocated.clone(), accepted, breadcrumb.proof];
    written.map(|()| Completion::all(causes))
}

/// Copies the inputs of a call's parts to the GPU.
pub struct Uploader<'a> {
    pub submitter: &'a Rc<Submitter>,
    pub call: &'a ArrayCall,
    /// Before the call returns, this many more bytes may go to staging buffers without waiting for any to come back.
    pub allowance: usize,
}

impl Uploader<'_> {
    /// Gives a mapped staging buffer, and the time to fill it.
    async fn staging(
        &mut self,
        bytes: usize,
        in_flight: &mut VecDeque<PooledBuffer>,
        target: &ReadbackTarget<'_>,
    ) -> Result<(PooledBuffer, TimeSlice)> {
        let Submitter { pool, poller, device, .. } = &**self.submitter;
        if self.call.is_starting.get() && bytes <= self.allowance {
            self.allowance -= bytes;
            let is_mapped = |buffer: &Buffer| buffer.mapping().has_succeeded();
            return Ok((pool.acquire_where(Usage::Upload, bytes, Lifetime::Long, &is_mapped), TimeSlice::at_once()));
        }
        let mut oldest = if in_flight.len() >= CHUNKS_IN_FLIGHT { in_flight.pop_front() } else { None };
        // A buffer that could not be mapped again after its last use has spoiled nothing, so another is taken.
        loop {
            let staging = oldest.take().unwrap_or_else(|| pool.acquire(Usage::Upload, bytes, Lifetime::Long));
            let mapped = staging.mapping();
            target.prepare_during(&mapped).await?;
            if poller.wait(&mapped).await.is_ok() {
                return Ok((staging, TimeSlice::start().await));
            }
            device.alive()?;
        }
    }

    /// Makes a dense copy of some runs of an input. The completions that it rests on are added to `causes`, and the
    /// caller must flush before it next waits.
    pub async fn upload(
        &mut self,
        input: &Input,
        ranges: &CopyRanges,
        target: &ReadbackTarget<'_>,
        causes: &mut Vec<Completion>,
    ) -> Result<PooledBuffer> {
        let submitter = self.submitter;
        let elements = ranges.elements();
        // An input that is loaded whole stays so for every part.
        let is_whole = ranges.as_one() == Some(0..input.length());
        let note_taken = |end| input.taken.set(if is_whole { end } else { 0 });
        let storage = submitter.acquire_unqueued(elements * 4);
        causes.push(storage.allocated.clone());
        if elements <= DIRECT_ELEMENTS {
            causes.push(submitter.write_with_batch(&storage, self.call.source(input, 0).1.dense(ranges)?));
            note_taken(elements);
            return Ok(storage);
        }

        submitter.flush();
        let chunk = submitter.chunk_elements(elements).min(elements);
        let mut in_flight = VecDeque::new();
        for start in (0..elements).step_by(chunk) {
            let (staging, slice) = self.staging(chunk * 4, &mut in_flight, target).await?;
            let end = elements.min(start + chunk);
            let (first, array) = self.call.source(input, if is_whole { start } else { 0 });
            let mut fill = |memory: &HostArray| array.gather_to(ranges, start - first..end - first, memory);
            let filled = staging.use_mapping(end - start, &mut fill);
            drop(slice);
            if filled.is_err() {
                staging.allocated.wait().await?;
                submitter.device.unless_lost(filled).await?;
            }
            note_taken(end);
            causes.push(submitter.transfer(&staging, &storage, start * 4..end * 4));
            submitter.flush();
            in_flight.push_back(staging);
        }
        Ok(storage)
    }
}
