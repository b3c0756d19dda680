//! Brings back the values that kernels could not take. A model's step may write to a hundred f16 caches, so the
//! operations that are queued together share one buffer, and one read-back.

use super::Gpu;
use super::download::Download;
use super::pool::{Buffer, PooledBuffer, Usage};
use crate::backend::interface::refusal;
use crate::core::dtype::{Dtype, PLANE_ALIGNMENT};
use crate::host::{Completion, spawn};
use crate::ops::operation::Operation;
use std::rc::Rc;

const MAX_SLOTS: usize = 128;
const SLOT_WORDS: usize = PLANE_ALIGNMENT / 4;

pub struct Refusals {
    buffer: PooledBuffer,
    cleared: Completion,
    slots: Vec<(Rc<dyn Operation>, Dtype, Completion)>,
}

impl Gpu {
    /// A word for an operation that is queued next. The completion fails if that sets it.
    pub(super) fn refusal_slot(
        self: &Rc<Self>,
        operation: Rc<dyn Operation>,
        dtype: Dtype,
    ) -> (Rc<Buffer>, usize, Completion) {
        let most = MAX_SLOTS.min(self.profile.borrow().limits.max_tensor_bytes() / PLANE_ALIGNMENT);
        if self.refusals.borrow().as_ref().is_some_and(|open| open.slots.len() == most || open.cleared.has_failed()) {
            self.fetch_refusals();
        }
        let mut open = self.refusals.borrow_mut();
        let Refusals { buffer, slots, .. } = open.get_or_insert_with(|| {
            let (gpu, buffer) = (self.clone(), self.acquire(Usage::Storage, most * PLANE_ALIGNMENT));
            spawn(Box::pin(async move { gpu.fetch_refusals() }));
            Refusals { cleared: self.clear(&buffer), buffer, slots: Vec::new() }
        });
        let verdict = Completion::default();
        slots.push((operation, dtype, verdict.clone()));
        (Rc::clone(buffer), (slots.len() - 1) * PLANE_ALIGNMENT, verdict)
    }

    pub(super) fn fetch_refusals(self: &Rc<Self>) {
        let Some(Refusals { buffer, cleared, slots }) = self.refusals.take() else { return };
        let (gpu, mut download) = (self.clone(), Download::new(self));
        download.append(&buffer, 0..slots.len() * SLOT_WORDS);
        spawn(Box::pin(async move {
            let mut values = [0.0; MAX_SLOTS];
            let received = download
                .receive(&mut |_, memory| {
                    values
                        .chunks_mut(1)
                        .take(slots.len())
                        .enumerate()
                        .for_each(|(slot, value)| memory.get(slot * SLOT_WORDS, value));
                    Ok(())
                })
                .await;
            let sound = gpu.hasten(&cleared).await.and(received);
            for ((operation, dtype, verdict), value) in slots.iter().zip(values) {
                verdict.settle(sound.clone().and_then(|()| {
                    if value.to_bits() == 0 { Ok(()) } else { Err(refusal(&**operation, *dtype, value)) }
                }));
            }
        }));
    }
}
