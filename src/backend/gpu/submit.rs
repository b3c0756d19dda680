//! Sends batches to the GPU in order, and holds them back while too many are in flight: iOS ends a page for that.

use super::batch::{Batch, Map, copy};
use super::ledger::{LEDGER_BYTES, audit_offset};
use super::pool::{Buffer, Usage};
use super::{Gpu, raw};
use crate::host::{Completion, spawn};
use std::{collections::VecDeque, rc::Rc};

/// A fence follows every so many submits, and at most so many fences are open.
const SUBMITS_PER_FENCE: u64 = 8;
const MAX_FENCES: usize = 4;

#[derive(Default)]
pub struct Flight {
    /// The number of the last batch that was submitted.
    submitted: u64,
    held: VecDeque<Batch>,
    fences: VecDeque<Completion>,
    is_draining: bool,
}

impl Gpu {
    /// Whether commands that are not yet submitted use the buffer, so that `writeBuffer` would overtake them.
    pub(super) fn is_queued(&self, buffer: &Buffer) -> bool {
        buffer.last_batch.get() > self.flight.borrow().submitted
    }

    /// Ends the batch that is being gathered. It is submitted at once, unless the GPU is far behind.
    pub fn seal(self: &Rc<Self>) {
        if self.batch.borrow().is_empty() {
            return;
        }
        let number = self.batch.borrow().number + 1;
        let batch = self.batch.replace(Batch { number, ..Batch::default() });
        let is_urgent = batch.is_urgent;
        self.flight.borrow_mut().held.push_back(batch);
        if self.release(is_urgent).is_some() && !std::mem::replace(&mut self.flight.borrow_mut().is_draining, true) {
            let gpu = self.clone();
            spawn(Box::pin(async move {
                gpu.drain().await;
                gpu.flight.borrow_mut().is_draining = false;
            }));
        }
    }

    /// Submits everything, whatever is in flight.
    pub fn flush(self: &Rc<Self>) {
        self.batch.borrow_mut().is_urgent = true;
        self.seal();
        self.batch.borrow_mut().is_urgent = false;
        self.release(true);
    }

    /// Ends when no batch is held back.
    pub async fn drain(self: &Rc<Self>) {
        while let Some(fence) = self.release(false) {
            let _ = self.hasten(&fence).await;
        }
    }

    /// Submits the batches that are held, and gives the fence to wait for if some remain.
    fn release(self: &Rc<Self>, all: bool) -> Option<Completion> {
        loop {
            let batch = {
                let mut flight = self.flight.borrow_mut();
                while flight.fences.front().is_some_and(|fence| !fence.is_pending()) {
                    flight.fences.pop_front();
                }
                if !all && !flight.held.is_empty() && flight.fences.len() >= MAX_FENCES {
                    return flight.fences.front().cloned();
                }
                let batch = flight.held.pop_front()?;
                flight.submitted = batch.number;
                batch
            };
            let is_fenced = batch.number.is_multiple_of(SUBMITS_PER_FENCE);
            self.submit(batch);
            if is_fenced {
                let fence = self.track(self.raw.queue().on_submitted_work_done());
                self.flight.borrow_mut().fences.push_back(fence);
            }
        }
    }

    /// Submits everything. Succeeds when the device says that it has finished, which is no proof that it has.
    pub fn finished(self: &Rc<Self>) -> Completion {
        self.flush();
        self.track(self.raw.queue().on_submitted_work_done())
    }

    /// Makes the batch that is being gathered bring back the proofs of all work up to its own.
    pub fn request_audit(&self) -> Completion {
        let mut batch = self.batch.borrow_mut();
        batch.wants_audit = true;
        batch.completion.clone()
    }

    pub(super) fn submit(self: &Rc<Self>, mut batch: Batch) {
        let (ledger, serial, proof) = self.open_entry();
        let serial_offset = batch.params.len();
        batch.params.extend_from_slice(&serial.number.to_le_bytes());
        let params = self.acquire(Usage::Uniform, batch.params.len());
        batch.requires(&params.allocated);
        batch.requires(&ledger.allocated);

        // The ledger comes back with a read-back, which spares it a map of its own. No chunk is handed over before
        // it, so it takes the first, and the page copies that while the browser maps the rest.
        let is_audited = batch.wants_audit || self.audit_is_due();
        let is_read = |map: &Map| map.mode == raw::MAP_READ;
        let own_staging = (is_audited && !batch.maps.iter().any(is_read)).then(|| self.staging_for_read(0));
        if let Some(staging) = &own_staging {
            staging.mapped.take();
            batch.requires(&staging.allocated);
            batch.maps.push(Map { buffer: Rc::clone(staging), mode: raw::MAP_READ, bytes: 0 });
        }
        let carrier = batch.maps.iter_mut().find(|map| is_read(map)).map(|map| {
            let offset = audit_offset(map.bytes);
            map.bytes = offset + LEDGER_BYTES;
            (map.buffer.clone(), offset)
        });

        let submitted = self.scoped(&mut || {
            let mut encoder = self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
            self.raw.queue().write_slice(params.as_js(), 0, &batch.params);
            self.encode(&mut encoder, &batch, &params);
            copy(&mut encoder, (&params, serial_offset), (&ledger, serial.offset()), 4);
            if let Some((staging, offset)) = &carrier {
                copy(&mut encoder, (&ledger, 0), (staging, *offset), LEDGER_BYTES);
            }
            self.queue.submit([encoder.finish()]);
            for Map { buffer, mode, bytes } in &batch.maps {
                buffer.mapped.borrow().follow(self.track(buffer.raw().map_async(*mode, 0, *bytes)));
            }
        });
        if let Some((staging, offset)) = carrier {
            self.audit(serial, staging, offset, own_staging);
        }
        batch.prerequisites.push(submitted);
        batch.accepted.follow(Completion::all(batch.prerequisites));
        batch.completion.follow(Completion::all(vec![batch.accepted, proof]));
    }
}
