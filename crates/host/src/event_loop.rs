//! Waiting and giving way, in a page, a worker or Node.

use crate::{property, runtime::runtime};
use js_sys::{Function, Promise};
use std::pin::Pin;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

#[wasm_bindgen]
extern "C" {
    /// Gives the time in milliseconds.
    #[wasm_bindgen(js_namespace = performance)]
    pub fn now() -> f64;
    #[wasm_bindgen(js_name = setTimeout)]
    fn set_timeout(callback: &Function, milliseconds: f64) -> JsValue;
}

/// Gives the step of the clock: a millisecond in Safari and Firefox, unless the page is isolated. The first call waits
/// for one, but not for long.
pub fn clock_tick() -> f64 {
    thread_local! {
        static TICK: f64 = {
            let start = now();
            (0..30_000).map(|_| now() - start).find(|&step| step > 0.0).map_or(2.0, |step| step.min(2.0))
        };
    }
    TICK.with(|&tick| tick)
}

/// The future is boxed, so that the module holds one copy of the executor's code.
pub fn spawn(future: Pin<Box<dyn Future<Output = ()>>>) {
    wasm_bindgen_futures::spawn_local(future);
}

async fn callback(start: &dyn Fn(&Function)) {
    let _ = JsFuture::from(Promise::new(&mut |resolve, _| start(&resolve))).await;
}

pub async fn sleep(milliseconds: f64) {
    callback(&|resolve| drop(set_timeout(resolve, milliseconds))).await;
}

/// Sleeps without keeping Node from exiting.
pub async fn unreferenced_sleep(milliseconds: f64) {
    callback(&|resolve| {
        let timer = set_timeout(resolve, milliseconds);
        if let Some(unref) = property(&timer, "unref").dyn_ref::<Function>() {
            let _ = unref.call0(&timer);
        }
    })
    .await;
}

pub async fn next_microtask() {
    callback(&|resolve| drop(resolve.call0(&JsValue::UNDEFINED))).await;
}

pub async fn next_task() {
    let _ = JsFuture::from(runtime().next_task()).await;
}
