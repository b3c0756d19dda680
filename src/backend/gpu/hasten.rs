//! Browsers look for finished GPU work on a timer: Chromium about every 2 ms, and Firefox every 100 ms.
//! They also look whenever the page sends them something, so while a result is awaited, this does.

use super::Gpu;
use crate::core::error::Result;
use crate::host::{Completion, next_task, now, property, sleep, spawn};
use std::{cell::Cell, rc::Rc};
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::JsFuture;

/// After this long, Chromium's timer is a small part of the wait.
const EAGER_MILLISECONDS: f64 = 20.0;
/// Unanswered ones. More would only queue behind whatever the browser is busy with.
const MAX_PINGS: usize = 4;
/// More submits than this would queue up in front of the answer.
const FIREFOX_SUBMIT_MILLISECONDS: f64 = 1.0;
const FIREFOX_PAUSE_MILLISECONDS: f64 = 4.0;

#[derive(Default)]
pub struct Hasten {
    waiters: Cell<usize>,
    eager_until: Cell<f64>,
    running: Cell<bool>,
    pings: Cell<usize>,
}

thread_local! {
    static IS_FIREFOX: bool = {
        let agent = property(&property(&js_sys::global(), "navigator"), "userAgent").as_string();
        agent.is_some_and(|agent| agent.as_bytes().windows(8).any(|word| word == b"Firefox/"))
    };
}

impl Gpu {
    /// Waits for a completion that depends on the GPU's progress.
    pub async fn hasten(self: &Rc<Self>, completion: &Completion) -> Result {
        let state = &self.hasten;
        state.eager_until.set(now() + EAGER_MILLISECONDS);
        state.waiters.set(state.waiters.get() + 1);
        if completion.is_pending() && !state.running.replace(true) {
            spawn(Box::pin(self.clone().nudge()));
        }
        let outcome = completion.wait().await;
        state.waiters.set(state.waiters.get() - 1);
        outcome
    }

    async fn nudge(self: Rc<Self>) {
        let state = &self.hasten;
        let mut next_submit = 0.0;
        while state.waiters.get() > 0 && self.alive().is_ok() {
            let eager = now() < state.eager_until.get();
            if IS_FIREFOX.with(|&firefox| firefox) {
                // Only a submit makes Firefox look.
                if now() >= next_submit {
                    next_submit = now() + FIREFOX_SUBMIT_MILLISECONDS;
                    self.scoped(&mut || self.raw.queue().submit(&js_sys::Array::new()));
                }
                if eager { next_task().await } else { sleep(FIREFOX_PAUSE_MILLISECONDS).await }
            } else if eager {
                self.ping();
                next_task().await;
            } else {
                break;
            }
        }
        state.running.set(false);
    }

    /// An empty error scope: the least that Chromium sends on at once.
    fn ping(self: &Rc<Self>) {
        let pings = &self.hasten.pings;
        if pings.get() < MAX_PINGS {
            pings.set(pings.get() + 1);
            self.raw.push_error_scope(&JsValue::from("validation"));
            let (gpu, answer) = (self.clone(), JsFuture::from(self.raw.pop_error_scope()));
            spawn(Box::pin(async move {
                let _ = answer.await;
                gpu.hasten.pings.set(gpu.hasten.pings.get() - 1);
            }));
        }
    }
}
