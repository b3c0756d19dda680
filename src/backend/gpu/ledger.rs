//! Proves that work ran. Safari and Firefox can drop a command buffer with no error, and its results then hold
//! whatever their buffers held before. So each submit ends by writing a serial number to a ring on the GPU, and
//! each read-back brings a copy of that ring with it.

use super::Gpu;
use super::batch::Batch;
use super::pool::{Buffer, PooledBuffer, Usage};
use super::watch::notice_of_loss;
use crate::core::error::{Result, error};
use crate::core::ranges::CopyRanges;
use crate::host::{Completion, spawn};
use std::{collections::VecDeque, rc::Rc};

const SLOTS: usize = 256;
pub const LEDGER_BYTES: usize = 4 * SLOTS;
/// An audit that fails is made again, so that its failure does not spread to earlier work, but not for ever.
const MAX_RETRIES: usize = 2;

/// Where the copy goes in a staging buffer: after the data, on the boundary that a mapped range needs.
pub fn audit_offset(data_bytes: usize) -> usize {
    data_bytes.next_multiple_of(8)
}

#[derive(Clone, Copy)]
pub struct Serial {
    pub number: u32,
}

impl Serial {
    pub fn offset(self) -> usize {
        self.number as usize % SLOTS * 4
    }

    /// Negative if it came after the other. Serial numbers wrap.
    fn age_at(self, other: Self) -> i32 {
        other.number.wrapping_sub(self.number) as i32
    }

    fn is_in(self, ring: &[u32; SLOTS]) -> bool {
        ring[self.offset() / 4] == self.number
    }
}

#[derive(Default)]
pub struct Ledger {
    ring: Option<Rc<Buffer>>,
    last: u32,
    /// The serial number of the latest audit.
    audited: u32,
    unproven: VecDeque<(Serial, Completion)>,
    failed_audits: usize,
}

impl Gpu {
    pub(super) fn ledger_ring(&self) -> Rc<Buffer> {
        let ring = &mut self.ledger.borrow_mut().ring;
        ring.take_if(|ring| ring.allocated.has_failed());
        ring.get_or_insert_with(|| self.allocate(Usage::Uniform, LEDGER_BYTES)).clone()
    }

    /// Gives the ring up, or starts the audit that must come first.
    pub(super) fn rest_ledger(self: &Rc<Self>) {
        let mut ledger = self.ledger.borrow_mut();
        if ledger.unproven.is_empty() || self.alive().is_err() {
            ledger.ring = None;
        } else if ledger.audited != ledger.last {
            drop(ledger);
            self.audit_now();
        }
    }

    /// For when nobody awaits a proof.
    pub(super) fn abandon_ledger(&self) {
        self.ledger.borrow_mut().ring = None;
    }

    /// The caller writes the serial number to the ring, behind its work. The completion tells if it arrived.
    pub(super) fn open_entry(&self) -> (Rc<Buffer>, Serial, Completion) {
        let (ring, proof) = (self.ledger_ring(), self.or_lost(Completion::default()));
        let mut ledger = self.ledger.borrow_mut();
        ledger.last = ledger.last.wrapping_add(1);
        let serial = Serial { number: ledger.last };
        ledger.unproven.push_back((serial, proof.clone()));
        (ring, serial, proof)
    }

    /// The ring must be read well before a slot is used again.
    pub(super) fn audit_is_due(&self) -> bool {
        let ledger = self.ledger.borrow();
        ledger.last.wrapping_sub(ledger.audited) as usize >= SLOTS / 2
    }

    /// By a submit of its own, which overtakes any that are held back.
    pub(super) fn audit_now(self: &Rc<Self>) {
        self.submit(Batch { wants_audit: true, ..Batch::default() });
    }

    /// Reads the copy that submit `serial` makes at `offset` of a staging buffer. `own` is that buffer, if no
    /// read-back will unmap it.
    pub(super) fn audit(
        self: &Rc<Self>,
        serial: Serial,
        staging: Rc<Buffer>,
        offset: usize,
        own: Option<PooledBuffer>,
    ) {
        self.ledger.borrow_mut().audited = serial.number;
        let (gpu, mapped) = (self.clone(), staging.mapped.borrow().clone());
        spawn(Box::pin(async move {
            let mut ring = [0; SLOTS];
            let read = mapped.wait().await.and_then(|()| {
                let memory = staging.mapped_words(offset, SLOTS)?;
                memory.gather(&CopyRanges::contiguous(0, SLOTS), bytemuck::cast_slice_mut(&mut ring))
            });
            if read.is_err() && mapped.has_succeeded() {
                staging.mapped.replace(Completion::settled(read.clone()));
            }
            if let (Some(mut own), Ok(())) = (own, &read) {
                let unmapped = own.unmap();
                own.set_reusable(unmapped.is_ok());
            }
            let is_current = read.is_ok() && serial.is_in(&ring);
            if !is_current && !mapped.has_failed() {
                notice_of_loss().await;
            }
            gpu.settle_entries(serial, is_current.then_some(&ring), read);
        }));
    }

    /// Without a current `ring`, this audit says nothing of earlier work.
    fn settle_entries(self: &Rc<Self>, audit: Serial, ring: Option<&[u32; SLOTS]>, read: Result) {
        let dropped = Err(error!(GpuError, "the browser dropped some GPU work without running it"));
        let retries = {
            let mut ledger = self.ledger.borrow_mut();
            ledger.failed_audits = if ring.is_some() { 0 } else { ledger.failed_audits + 1 };
            let gives_up = ledger.failed_audits > MAX_RETRIES || self.alive().is_err();
            for (serial, proof) in ledger.unproven.iter().take_while(|(serial, _)| serial.age_at(audit) >= 0) {
                match ring {
                    // One that has left the ring is for an earlier audit, which is still under way.
                    Some(_) if serial.age_at(audit) >= SLOTS as i32 => {}
                    Some(ring) => proof.settle(if serial.is_in(ring) { Ok(()) } else { dropped.clone() }),
                    // Its read-backs are as stale as its copy of the ring.
                    None if serial.number == audit.number && read.is_ok() => proof.settle(dropped.clone()),
                    None if gives_up || serial.age_at(Serial { number: ledger.last }) >= SLOTS as i32 - 1 => {
                        proof.settle(read.clone().and(dropped.clone()));
                    }
                    None => {}
                }
            }
            while ledger.unproven.front().is_some_and(|(_, proof)| !proof.is_pending()) {
                ledger.unproven.pop_front();
            }
            if gives_up {
                ledger.failed_audits = 0;
            }
            ring.is_none() && ledger.unproven.front().is_some_and(|(oldest, _)| oldest.age_at(audit) >= 0)
        };
        if retries {
            self.audit_now();
        }
        if self.is_closed.get() {
            self.rest_ledger();
        }
    }
}
