//! A device, and how its failures are learnt. A refused dispatch reads back as zeros, and only an error scope shows
//! it. A lost device shows nothing in its scopes, and may leave a promise pending.

use crate::{interop, raw};
use js_sys::Promise;
use std::{cell::RefCell, rc::Rc};
use tilemul_core::error::{Error, Result, error};
use tilemul_host::{Completion, message_of, sleep, spawn};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;

/// A map can reject, and in Firefox a scope can report, a moment before the device says that it is lost.
const LOSS_NOTICE_MILLISECONDS: f64 = 100.0;

thread_local! {
    /// The innermost scope is last. The names are made once, since a string is decoded each time it crosses.
    static FILTERS: [JsValue; 3] = ["internal", "validation", "out-of-memory"].map(JsValue::from);
}

pub struct Device {
    pub inner: wgpu::Device,
    pub queue: wgpu::Queue,
    pub raw: raw::Device,
    /// This stays pending until the device is lost, and then fails.
    pub lost: Completion,
    /// A loss must settle these.
    pending: RefCell<Vec<Completion>>,
}

impl Device {
    pub async fn adopt(device: JsValue) -> Result<Rc<Self>> {
        let refused = || error!(Unavailable, "wgpu could not take over the GPU device");
        let (inner, queue) = interop::adopt_device(&device).await.ok_or_else(refused)?;
        let (raw, lost) = (device.unchecked_into::<raw::Device>(), Completion::default());
        let loss = JsFuture::from(raw.lost());
        let device = Rc::new(Self { inner, queue, raw, lost: lost.clone(), pending: RefCell::default() });
        let watched = Rc::downgrade(&device);
        spawn(Box::pin(async move {
            let info = loss.await.unwrap_or_default();
            lost.settle(Err(error!(DeviceLost, "the GPU device was lost: {}", message_of(&info))));
            let pending = watched.upgrade().map(|device| device.pending.take()).unwrap_or_default();
            pending.iter().for_each(|completion| completion.settle(lost.so_far()));
        }));
        Ok(device)
    }

    pub fn alive(&self) -> Result {
        self.lost.so_far()
    }

    /// Turns a failure that a loss may have caused into that loss.
    pub async fn unless_lost(&self, outcome: Result) -> Result {
        if outcome.is_err() {
            notice_of_loss().await;
            self.alive()?;
        }
        outcome
    }

    /// Makes sure that a completion fails if the device is lost first.
    pub fn or_lost(&self, completion: Completion) -> Completion {
        if self.lost.has_failed() {
            completion.settle(self.alive());
            return completion;
        }
        let mut pending = self.pending.borrow_mut();
        if pending.len() == pending.capacity() {
            pending.retain(Completion::is_pending);
            let room = pending.len();
            pending.reserve(room);
        }
        pending.push(completion.clone());
        completion
    }

    /// Judges the WebGPU calls that `body` makes, and keeps their errors from the application's handlers.
    pub fn scoped(&self, body: &mut dyn FnMut()) -> Completion {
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

    /// Judges a call that may throw or reject.
    pub fn track(&self, promise: std::result::Result<Promise, JsValue>) -> Completion {
        let outcome = outcome(promise);
        self.or_lost(Completion::of(Box::pin(async move { outcome.await.map(drop) })))
    }

    /// Succeeds when the device says that it has finished what was submitted, which is no proof that it has.
    pub fn fence(&self) -> Completion {
        self.track(self.raw.queue().on_submitted_work_done())
    }
}

pub fn exception(cause: &JsValue) -> Error {
    error!(GpuError, "the GPU failed: {}", message_of(cause))
}

/// Waits for as long as a device may take to say that it is lost.
pub async fn notice_of_loss() {
    sleep(LOSS_NOTICE_MILLISECONDS).await;
}

/// Gives the value of a call that may throw or reject.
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
