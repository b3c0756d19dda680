//! Everything that leans on how wgpu calls WebGPU, which is why `Cargo.toml` pins wgpu's exact version.
//!
//! | wgpu cannot | So | Upstream |
//! | --- | --- | --- |
//! | Wrap a `GPUDevice` | [`adopt_device`] | <https://github.com/gfx-rs/wgpu/issues/4067> |
//! | Wrap a `GPUBuffer` | [`adopt_buffer`] | <https://github.com/gfx-rs/wgpu/issues/4067> |
//! | Compile asynchronously | [`adopt_pipeline`] | <https://github.com/gfx-rs/wgpu/issues/3794> |
//! | Survive an exception | `src/js/devices/guard.ts` | Seen in <https://github.com/ruffle-rs/ruffle/issues/19560> |

use js_sys::{Function, Object, Reflect};
use std::task::{Context, Poll};
use std::{future::poll_fn, pin::pin};
use tilemul_host::{object, property};
use wasm_bindgen::prelude::*;

/// Makes `() => Promise.resolve(value)`, without the `eval` that a Content-Security-Policy forbids.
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

/// Runs `body` while a method of the device returns `result`, or an empty object if that is `undefined`.
fn with_result(device: &wgpu::Device, method: &str, result: &JsValue, body: &mut dyn FnMut()) {
    let constant = property(&js_sys::global(), "Object").unchecked_into::<Function>().bind1(&JsValue::NULL, result);
    with_property(device.as_webgpu().expect("the only backend is WebGPU"), method, &constant, body);
}

/// Hands wgpu a device that already exists.
///
/// wgpu could not open this one: it cannot ask for subgroup matrices, it sends limits that older browsers refuse,
/// and it panics where there is no `Window` or `WorkerGlobalScope`, as in Node. So for the one synchronous call in
/// which it looks for WebGPU, it is shown a stand-in whose only adapter gives this device.
pub async fn adopt_device(device: &JsValue) -> Option<(wgpu::Device, wgpu::Queue)> {
    let adapter = object(&[("requestDevice", resolver(device))]);
    let navigator = object(&[("gpu", object(&[("requestAdapter", resolver(&adapter))]).into())]);
    let (global, mut instance) = (js_sys::global(), None);
    let open = &mut || instance = Some(wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle()));
    with_property(&global, "navigator", &navigator, &mut || with_property(&global, "Window", &Object::new(), open));
    let adapter = instance?.request_adapter(&wgpu::RequestAdapterOptions::default()).await.ok()?;
    // wgpu would go on to configure a canvas, which delays the first result, to learn of formats that are never used.
    let mut opening = pin!(adapter.request_device(&wgpu::DeviceDescriptor::default()));
    let poll = |context: &mut Context| {
        let mut state = Poll::Pending;
        with_property(&global, "OffscreenCanvas", &JsValue::UNDEFINED, &mut || state = opening.as_mut().poll(context));
        state
    };
    poll_fn(poll).await.ok()
}

/// Hands wgpu a `GPUBuffer` to copy from, as if it had made that.
pub fn adopt_buffer(device: &wgpu::Device, buffer: &JsValue, size: u64) -> wgpu::Buffer {
    let usage = wgpu::BufferUsages::COPY_SRC;
    let (descriptor, mut adopted) =
        (wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false }, None);
    with_result(device, "createBuffer", buffer, &mut || adopted = Some(device.create_buffer(&descriptor)));
    adopted.expect("the body has run")
}

/// Hands wgpu a `GPUComputePipeline`, as if it had made that.
pub fn adopt_pipeline(device: &wgpu::Device, pipeline: &JsValue) -> wgpu::ComputePipeline {
    let mut adopted = None;
    with_result(device, "createShaderModule", &JsValue::UNDEFINED, &mut || {
        let source = wgpu::ShaderSource::Wgsl("".into());
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let descriptor = wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions::default(),
            cache: None,
        };
        let create = &mut || adopted = Some(device.create_compute_pipeline(&descriptor));
        with_result(device, "createComputePipeline", pipeline, create);
    });
    adopted.expect("the body has run")
}
