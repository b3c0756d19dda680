//! From JavaScript to GPU buffers, never through wasm memory.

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
    /// Copies a `Uint8Array` before it returns, ahead of any queued command.
    pub fn write_bytes(&self, to: &Buffer, offset: usize, bytes: &HostArray) -> Result<Completion> {
        let length = bytes.length() as usize;
        let chunk = self.chunk_elements(length / 4) * 4;
        let mut written = Ok(());
        let completion = self.scoped(&mut || {
            written = (0..length).step_by(chunk).try_for_each(|start| {
                let part = bytes.part(start..length.min(start + chunk))?;
                self.raw.queue().write_array(to.as_js(), offset + start, part.as_js());
                Ok(())
            });
        });
        written.map(|()| completion)
    }

    /// Copies from a `GPUBuffer` of the application, and submits.
    pub fn copy_foreign(&self, from: &JsValue, offset: f64, to: &Buffer, bytes: usize) -> Completion {
        let copy = &mut || {
            let encoder = self.raw.create_command_encoder();
            encoder.copy(from, offset, to.as_js(), 0.0, bytes);
            self.raw.queue().submit(&js_sys::Array::of1(&encoder.finish()));
        };
        self.scoped(copy)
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
            let oldest = if in_flight.len() == CHUNKS_IN_FLIGHT { in_flight.pop_front() } else { None };
            let staging = oldest.unwrap_or_else(|| self.acquire(Usage::Upload, chunk * 4));
            let mapped = staging.mapped.borrow().clone();
            target.prepare_during(&mapped).await?;
            let ready = self.hasten(&mapped).await;

            let _slice = TimeSlice::start().await;
            let end = elements.min(start + chunk);
            let fill = &mut |memory: &HostArray| array.gather_to(ranges, start..end, memory);
            if let Err(error) = ready.and_then(|()| staging.use_mapping(end - start, fill)) {
                staging.allocated.wait().await?;
                return Err(error);
            }
            causes.push(self.transfer(&staging, raw::MAP_WRITE, &storage, start * 4..end * 4));
            self.flush();
            in_flight.push_back(staging);
        }
        Ok(storage)
    }
}
