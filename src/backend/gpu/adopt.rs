//! Hands wgpu a device that already exists.
//!
//! wgpu cannot wrap a `GPUDevice` or ask for subgroup matrices, it sends limits that older browsers refuse,
//! and it panics where there is no `Window` or `WorkerGlobalScope`, as in Node. So for the one synchronous
//! call in which it looks for WebGPU, it is shown a stand-in whose only adapter gives this device.

use crate::host::property;
use js_sys::{Function, Object, Reflect};
use std::task::{Context, Poll};
use std::{future::poll_fn, pin::pin};
use wasm_bindgen::prelude::*;

fn object(entries: &[(&str, JsValue)]) -> Object {
    let object = Object::new();
    for (name, value) in entries {
        let _ = Reflect::set(&object, &(*name).into(), value);
    }
    object
}

/// `() => Promise.resolve(value)`, without the `eval` that a Content-Security-Policy forbids.
fn resolver(value: &JsValue) -> JsValue {
    let promise_class = property(&js_sys::global(), "Promise");
    property(&promise_class, "resolve").unchecked_into::<Function>().bind1(&promise_class, value).into()
}

fn with_global<T>(name: &str, value: JsValue, body: impl FnOnce() -> Option<T>) -> Option<T> {
    let (global, name) = (js_sys::global(), JsValue::from(name));
    let original = Reflect::get_own_property_descriptor(&global, &name).ok()?;
    let stand_in = object(&[("value", value), ("configurable", true.into())]);
    let result = if Reflect::define_property(&global, &name, &stand_in).ok()? { body() } else { return None };
    let _ = match original.is_undefined() {
        true => Reflect::delete_property(&global, &name),
        false => Reflect::define_property(&global, &name, original.unchecked_ref()),
    };
    result
}

pub async fn adopt(device: &JsValue) -> Option<(wgpu::Device, wgpu::Queue)> {
    let adapter = object(&[("requestDevice", resolver(device))]);
    let navigator = object(&[("gpu", object(&[("requestAdapter", resolver(&adapter))]).into())]);
    let open = || Some(wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle()));
    let instance = with_global("navigator", navigator.into(), || with_global("Window", Object::new().into(), open))?;
    let adapter = instance.request_adapter(&wgpu::RequestAdapterOptions::default()).await.ok()?;
    // wgpu would go on to configure a canvas, which delays the first result, to learn of formats it never uses.
    let mut opening = pin!(adapter.request_device(&wgpu::DeviceDescriptor::default()));
    let mut poll = |context: &mut Context| {
        with_global("OffscreenCanvas", JsValue::UNDEFINED, || Some(opening.as_mut().poll(context)))
    };
    poll_fn(|context| poll(context).map_or(Poll::Ready(None), |state| state.map(Result::ok))).await
}
