//! Browsers look for finished GPU work on a timer: Chromium about every 2 ms, and Firefox every 100 ms.
//! They also look whenever the page sends them something, so while a result is awaited, this does.

use crate::device::Device;
use std::{cell::Cell, rc::Rc};
use tilemul_core::error::Result;
use tilemul_host::{Completion, next_task, now, property, sleep, spawn};
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::JsFuture;

/// After this long, Chromium's timer is a small part of the wait.
const EAGER_MILLISECONDS: f64 = 20.0;
/// More unanswered pings than this would only queue behind whatever the browser is busy with.
const MAX_PINGS: usize = 4;
/// More submits than this would queue up in front of the answer.
const FIREFOX_SUBMIT_MILLISECONDS: f64 = 1.0;
const FIREFOX_PAUSE_MILLISECONDS: f64 = 4.0;

pub struct Poller {
    device: Rc<Device>,
    waiters: Cell<usize>,
    eager_until: Cell<f64>,
    is_polling: Cell<bool>,
    pings: Cell<usize>,
}

thread_local! {
    static IS_FIREFOX: bool = {
        let agent = property(&property(&js_sys::global(), "navigator"), "userAgent").as_string();
        agent.is_some_and(|agent| agent.as_bytes().windows(8).any(|word| word == b"Firefox/"))
    };
}

impl Poller {
    pub fn new(device: Rc<Device>) -> Rc<Self> {
        Rc::new(Self {
            device,
            waiters: Cell::new(0),
            eager_until: Cell::new(0.0),
            is_polling: Cell::new(false),
            pings: Cell::new(0),
        })
    }

    /// Waits for a completion that depends on the GPU's progress.
    pub async fn wait(self: &Rc<Self>, completion: &Completion) -> Result {
        self.eager_until.set(now() + EAGER_MILLISECONDS);
        self.waiters.set(self.waiters.get() + 1);
        if completion.is_pending() && !self.is_polling.replace(true) {
            spawn(Box::pin(self.clone().poll()));
        }
        let outcome = completion.wait().await;
        self.waiters.set(self.waiters.get() - 1);
        outcome
    }

    async fn poll(self: Rc<Self>) {
        let mut next_submit = 0.0;
        while self.waiters.get() > 0 && self.device.alive().is_ok() {
            let eager = now() < self.eager_until.get();
            if IS_FIREFOX.with(|&firefox| firefox) {
                // Only a submit makes Firefox look.
                if now() >= next_submit {
                    next_submit = now() + FIREFOX_SUBMIT_MILLISECONDS;
                    self.device.scoped(&mut || self.device.raw.queue().submit(&js_sys::Array::new()));
                }
                if eager { next_task().await } else { sleep(FIREFOX_PAUSE_MILLISECONDS).await }
            } else if eager {
                self.ping();
                next_task().await;
            } else {
                break;
            }
        }
        self.is_polling.set(false);
    }

    /// Opens and closes an empty error scope, which is the least that Chromium sends on at once.
    fn ping(self: &Rc<Self>) {
        let pings = &self.pings;
        if pings.get() < MAX_PINGS {
            pings.set(pings.get() + 1);
            self.device.raw.push_error_scope(&JsValue::from("validation"));
            let (poller, answer) = (self.clone(), JsFuture::from(self.device.raw.pop_error_scope()));
            spawn(Box::pin(async move {
                let _ = answer.await;
                poller.pings.set(poller.pings.get() - 1);
            }));
        }
    }
}
