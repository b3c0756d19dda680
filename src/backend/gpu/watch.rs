//! Learns of failures. A refused dispatch reads back as zeros, and only an error scope shows it. A lost
//! device shows nothing in its scopes, and may leave a promise pending.

use super::Gpu;
use crate::core::error::{Error, Result, error};
use crate::host::{Completion, message_of, sleep, spawn};
use js_sys::Promise;
use std::rc::Rc;
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::JsFuture;

/// A map can reject, and in Firefox a scope can report, a moment before the device says that it is lost.
const LOSS_NOTICE_MILLISECONDS: f64 = 100.0;

thread_local! {
    /// Innermost last. Made once, since a string is decoded each time it crosses.
    static FILTERS: [JsValue; 3] = ["internal", "validation", "out-of-memory"].map(JsValue::from);
}

#[derive(Default)]
pub struct Watch {
    loss: Option<Error>,
    /// What a loss must settle.
    pending: Vec<Completion>,
}

pub fn exception(cause: &JsValue) -> Error {
    error!(GpuError, "the GPU failed: {}", message_of(cause))
}

impl Gpu {
    pub fn alive(&self) -> Result {
        self.watch.borrow().loss.clone().map_or(Ok(()), Err)
    }

    pub(super) fn watch_for_loss(self: &Rc<Self>) {
        let (gpu, lost) = (Rc::downgrade(self), JsFuture::from(self.raw.lost()));
        spawn(Box::pin(async move {
            let info = lost.await.unwrap_or_default();
            let Some(gpu) = gpu.upgrade() else { return };
            let loss = error!(DeviceLost, "the GPU device was lost: {}", message_of(&info));
            let earlier = gpu.watch.replace(Watch { loss: Some(loss.clone()), pending: Vec::new() });
            earlier.pending.iter().for_each(|completion| completion.settle(Err(loss.clone())));
            gpu.empty_pool();
        }));
    }

    /// A failure that a loss may have caused becomes that loss.
    pub(super) async fn unless_lost(&self, outcome: Result) -> Result {
        if outcome.is_err() {
            notice_of_loss().await;
            self.alive()?;
        }
        outcome
    }

    /// The same completion, made sure to fail if the device is lost first.
    pub(super) fn or_lost(&self, completion: Completion) -> Completion {
        let mut watch = self.watch.borrow_mut();
        if let Some(loss) = &watch.loss {
            completion.settle(Err(loss.clone()));
            return completion;
        }
        if watch.pending.len() == watch.pending.capacity() {
            watch.pending.retain(Completion::is_pending);
            let room = watch.pending.len();
            watch.pending.reserve(room);
        }
        watch.pending.push(completion.clone());
        completion
    }

    /// Judges the WebGPU calls that `body` makes, and keeps their errors from the application's handlers.
    pub(super) fn scoped(&self, body: &mut dyn FnMut()) -> Completion {
        FILTERS.with(|filters| filters.iter().for_each(|filter| self.raw.push_error_scope(filter)));
        body();
        let scopes = [(); 3].map(|()| JsFuture::from(self.raw.pop_error_scope()));
        self.or_lost(Completion::of(Box::pin(async move {
            for (index, scope) in scopes.into_iter().enumerate() {
                match scope.await {
                    Ok(cause) if cause.is_null_or_undefined() => {}
                    Ok(cause) if index == 0 => {
                        return Err(error!(OutOfMemory, "the GPU is out of memory: {}", message_of(&cause)));
                    }
                    Ok(cause) | Err(cause) => return Err(rejected(cause).await),
                }
            }
            Ok(())
        })))
    }

    pub(super) fn track(&self, promise: std::result::Result<Promise, JsValue>) -> Completion {
        let outcome = outcome(promise);
        self.or_lost(Completion::of(Box::pin(async move { outcome.await.map(drop) })))
    }
}

pub async fn notice_of_loss() {
    sleep(LOSS_NOTICE_MILLISECONDS).await;
}

/// Of a call that may throw or reject.
pub fn outcome(promise: std::result::Result<Promise, JsValue>) -> impl Future<Output = Result<JsValue>> {
    let future = JsFuture::from(promise.unwrap_or_else(|cause| Promise::reject(&cause)));
    async move {
        match future.await {
            Ok(value) => Ok(value),
            Err(cause) => Err(rejected(cause).await),
        }
    }
}

async fn rejected(cause: JsValue) -> Error {
    notice_of_loss().await;
    exception(&cause)
}
