//! The JavaScript environment that both backends live in: its arrays, its clock and its event loop.
#![cfg(target_arch = "wasm32")]

mod allocator;
mod array;
pub mod array_call;
mod completion;
mod event_loop;
mod readback;
mod runtime;
pub mod semaphore;
pub mod shortage;
mod time_slice;
mod workers;

pub use allocator::room;
pub use array::HostArray;
pub use completion::Completion;
pub use event_loop::{clock_tick, next_task, now, sleep, spawn, unreferenced_sleep};
pub use readback::{ReadbackTarget, ResultArray};
pub use runtime::{Runtime, runtime, set_runtime};
pub use time_slice::TimeSlice;
pub use workers::{Worker, Workers};

use js_sys::{Object, Reflect};
use std::pin::Pin;
use wasm_bindgen::JsValue;

pub type Pending<'a, T = ()> = Pin<Box<dyn Future<Output = tilemul_core::error::Result<T>> + 'a>>;

pub fn object(entries: &[(&str, JsValue)]) -> Object {
    let object = Object::new();
    for (name, value) in entries {
        let _ = Reflect::set(&object, &(*name).into(), value);
    }
    object
}

/// Gives `undefined` where there is no such property, or no object.
pub fn property(object: &JsValue, name: &str) -> JsValue {
    Reflect::get(object, &name.into()).unwrap_or_default()
}

/// Gives the words of an exception, a `GPUError` or a `GPUDeviceLostInfo`.
pub fn message_of(error: &JsValue) -> String {
    property(error, "message").as_string().or_else(|| error.as_string()).unwrap_or_default()
}
