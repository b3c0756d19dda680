//! From JavaScript to GPU buffers, never through wasm memory.

use super::adopt::with_methods;
use super::batch::Command;
use super::pool::{Buffer, PooledBuffer, Usage};
use super::{Gpu, raw};
use crate::core::error::Result;
use crate::core::ranges::CopyRanges;
use crate::host::{Completion, HostArray, ReadbackTarget, TimeSlice};
use std::{collections::VecDeque, rc::Rc};
use wasm_bindgen::JsValue;

/// Above this, a reused mapped buffer is up to four times as fast as `writeBuffer`.
const DIRECT_ELEMENTS: usize = 1 << 16;
const CHUNKS_IN_FLIGHT: usize = 8;

impl Gpu {
    /// The most bytes of staging that an upload holds.
    pub fn upload_staging_bytes(&self, elements: usize) -> u64 {
        if elements <= DIRECT_ELEMENTS { 0 } else { 4 * self.chunk_elements(elements) as u64 * CHUNKS_IN_FLIGHT as u64 }
    }

    /// Copies a `Uint8Array` before it returns, ahead of any queued command.
    pub fn write_bytes(self: &Rc<Self>, to: &Buffer, offset: usize, bytes: &HostArray) -> Result<Completion> {
        if self.audit_is_due() {
            self.audit_now();
        }
        // Some browsers send writes with the next submit, and drop them with it.
        let (ledger, serial, proof) = self.open_entry();
        let length = bytes.length() as usize;
        let chunk = self.chunk_elements(length / 4) * 4;
        let mut written = Ok(());
        let completion = self.scoped(&mut || {
            written = (0..length).step_by(chunk).try_for_each(|start| {
                let part = bytes.part(start..length.min(start + chunk))?;
                self.raw.queue().write_array(to.as_js(), offset + start, part.as_js());
                Ok(())
            });
            self.raw.queue().write_slice(ledger.as_js(), serial.offset(), &serial.number.to_le_bytes());
        });
        written.map(|()| Completion::all(vec![to.allocated.clone(), ledger.allocated.clone(), completion, proof]))
    }

    /// Copies from a `GPUBuffer` of the application, in a submit of its own.
    pub fn import(self: &Rc<Self>, from: &JsValue, offset: u64, to: &Rc<Buffer>, bytes: usize) -> Completion {
        // What is queued may write the source, if that is another tensor's storage.
        self.flush();
        let usage = wgpu::BufferUsages::COPY_SRC;
        let descriptor =
            wgpu::BufferDescriptor { label: None, size: offset + bytes as u64, usage, mapped_at_creation: false };
        let mut completion = Completion::default();
        // wgpu cannot wrap a buffer, so it is handed this one as if it had made it.
        with_methods(&self.raw, &[("createBuffer", from.clone())], &mut || {
            completion = self.record(0, &mut |batch| {
                batch.uses(to);
                Command::Import { from: self.device.create_buffer(&descriptor), offset, to: to.clone(), bytes }
            });
        });
        self.flush();
        completion
    }

    /// A dense copy of some runs of an array. The completions that it rests on are added to `causes`, and the caller
    /// must flush before it next waits.
    pub async fn upload(
        self: &Rc<Self>,
        array: &HostArray,
        ranges: &CopyRanges,
        target: &ReadbackTarget<'_>,
        causes: &mut Vec<Completion>,
    ) -> Result<PooledBuffer> {
        let elements = ranges.elements();
        let storage = self.acquire_unqueued(elements * 4);
        causes.push(storage.allocated.clone());
        if elements <= DIRECT_ELEMENTS {
            causes.push(self.write_with_batch(&storage, array.dense(ranges)?));
            return Ok(storage);
        }

        self.flush();
        let chunk = self.chunk_elements(elements).min(elements);
        let mut in_flight = VecDeque::new();
        for start in (0..elements).step_by(chunk) {
            let mut oldest = if in_flight.len() == CHUNKS_IN_FLIGHT { in_flight.pop_front() } else { None };
            // A buffer that could not be mapped again after its last use has spoiled nothing, so another is taken.
            let staging = loop {
                let staging = oldest.take().unwrap_or_else(|| self.acquire(Usage::Upload, chunk * 4));
                let mapped = staging.mapped.borrow().clone();
                target.prepare_during(&mapped).await?;
                if self.hasten(&mapped).await.is_ok() {
                    break staging;
                }
                self.alive()?;
            };

            let slice = TimeSlice::start().await;
            let end = elements.min(start + chunk);
            let filled = staging.use_mapping(end - start, &mut |memory| array.gather_to(ranges, start..end, memory));
            drop(slice);
            if filled.is_err() {
                staging.allocated.wait().await?;
                self.unless_lost(filled).await?;
            }
            causes.push(self.transfer(&staging, raw::MAP_WRITE, &storage, start * 4..end * 4));
            self.flush();
            in_flight.push_back(staging);
        }
        Ok(storage)
    }
}
