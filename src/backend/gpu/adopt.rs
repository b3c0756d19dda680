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

pub fn object(entries: &[(&str, JsValue)]) -> Object {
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

/// Runs `body` while an object has another value for a property.
fn with_property(owner: &Object, name: &str, value: &JsValue, body: &mut dyn FnMut()) {
    let name = JsValue::from(name);
    let original = Reflect::get_own_property_descriptor(owner, &name).unwrap_or_default();
    let _ = Reflect::define_property(owner, &name, &object(&[("value", value.clone()), ("configurable", true.into())]));
    body();
    let _ = match original.is_undefined() {
        true => Reflect::delete_property(owner, &name),
        false => Reflect::define_property(owner, &name, original.unchecked_ref()),
    };
}

/// Runs `body` while some methods of an object return these objects, or an empty one for `undefined`.
pub fn with_methods(owner: &JsValue, methods: &[(&str, JsValue)], body: &mut dyn FnMut()) {
    let Some(((name, result), rest)) = methods.split_first() else { return body() };
    let constant =
        property(&js_sys::global(), "Object").unchecked_into::<Function>().bind1(&JsValue::UNDEFINED, result);
    with_property(owner.unchecked_ref(), name, &constant, &mut || with_methods(owner, rest, body));
}

pub async fn adopt(device: &JsValue) -> Option<(wgpu::Device, wgpu::Queue)> {
    let adapter = object(&[("requestDevice", resolver(device))]);
    let navigator = object(&[("gpu", object(&[("requestAdapter", resolver(&adapter))]).into())]);
    let (global, mut instance) = (js_sys::global(), None);
    let open = &mut || instance = Some(wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle()));
    with_property(&global, "navigator", &navigator, &mut || with_property(&global, "Window", &Object::new(), open));
    let adapter = instance?.request_adapter(&wgpu::RequestAdapterOptions::default()).await.ok()?;
    // wgpu would go on to configure a canvas, which delays the first result, to learn of formats it never uses.
    let mut opening = pin!(adapter.request_device(&wgpu::DeviceDescriptor::default()));
    let poll = |context: &mut Context| {
        let mut state = Poll::Pending;
        with_property(&global, "OffscreenCanvas", &JsValue::UNDEFINED, &mut || state = opening.as_mut().poll(context));
        state
    };
    poll_fn(poll).await.ok()
}
