//! Proves that work ran. Safari and Firefox can drop a command buffer with no error, and its results then hold
//! whatever their buffers held before. So each submit ends by leaving a breadcrumb, which is its serial number, in a
//! ring on the GPU. Each read-back brings a copy of that ring with it.

use crate::buffer::{Buffer, Usage};
use crate::device::{Device, notice_of_loss};
use std::{cell::RefCell, rc::Rc};
use tilemul_core::error::error;
use tilemul_core::ranges::CopyRanges;
use tilemul_host::Completion;
use tilemul_rules::serials::{Ring, SLOTS, Serial, Serials, Verdict};

pub const RING_BYTES: usize = size_of::<Ring>();

/// Gives the place of the ring's copy in a staging buffer: after the data, on the boundary that a mapped range needs.
pub fn ring_offset(data_bytes: usize) -> usize {
    data_bytes.next_multiple_of(8)
}

/// The caller writes `serial` to `offset` of `ring`, behind its work. `proof` then tells whether it arrived.
pub struct Breadcrumb {
    pub ring: Rc<Buffer>,
    pub serial: Serial,
    pub offset: usize,
    pub proof: Completion,
}

pub struct Breadcrumbs {
    device: Rc<Device>,
    ring: RefCell<Option<Rc<Buffer>>>,
    pub serials: RefCell<Serials<Completion>>,
}

impl Breadcrumbs {
    pub fn new(device: Rc<Device>) -> Self {
        let ring = RefCell::new(Some(Buffer::new(&device, Usage::Uniform, RING_BYTES)));
        Self { device, ring, serials: RefCell::new(Serials::after(Serial(0))) }
    }

    pub fn next(&self) -> Breadcrumb {
        let mut ring = self.ring.borrow_mut();
        ring.take_if(|ring| ring.allocated.has_failed());
        let ring = ring.get_or_insert_with(|| Buffer::new(&self.device, Usage::Uniform, RING_BYTES)).clone();
        let proof = self.device.or_lost(Completion::default());
        let serial = self.serials.borrow_mut().open(proof.clone());
        Breadcrumb { ring, serial, offset: serial.slot() * 4, proof }
    }

    /// Frees the ring. Any work that is still unproven will look as if it was dropped.
    pub fn free_ring(&self) {
        self.ring.take();
    }

    /// Reads the copy that submit `check` makes at `offset` of a staging buffer, and settles the proofs that it
    /// decides. Returns whether to check again.
    pub async fn check(&self, check: Serial, staging: &Buffer, offset: usize, mapped: Completion) -> bool {
        let mut ring = [0; SLOTS];
        let read = mapped.wait().await.and_then(|()| {
            let memory = staging.mapped_words(offset, SLOTS)?;
            memory.gather(&CopyRanges::contiguous(0, SLOTS), bytemuck::cast_slice_mut(&mut ring))
        });
        if read.is_err() && mapped.has_succeeded() {
            staging.mapped.replace(Completion::settled(read.clone()));
        }
        let has_come_back = read.is_ok() && check.is_in(&ring);
        if !has_come_back && !mapped.has_failed() {
            notice_of_loss().await;
        }
        let dropped = || Err(error!(GpuError, "the browser dropped some GPU work without running it"));
        let settle = &mut |proof: &Completion, verdict| match verdict {
            Verdict::Ran => proof.settle(Ok(())),
            Verdict::Dropped => proof.settle(dropped()),
            Verdict::Unknown => proof.settle(read.clone().and(dropped())),
        };
        self.serials.borrow_mut().judge(check, read.is_ok().then_some(&ring), self.device.alive().is_ok(), settle)
    }
}
