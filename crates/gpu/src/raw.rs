//! WebGPU calls that go around wgpu: those that it would copy through wasm memory, that compile a pipeline,
//! or whose exceptions it would turn into a panic.

use js_sys::{ArrayBuffer, Promise};
use wasm_bindgen::prelude::*;

pub const MAP_READ: u32 = 1;
pub const MAP_WRITE: u32 = 2;

#[wasm_bindgen]
extern "C" {
    pub type Device;
    #[wasm_bindgen(method, getter)]
    pub fn queue(this: &Device) -> Queue;
    #[wasm_bindgen(method, getter)]
    pub fn lost(this: &Device) -> Promise;
    #[wasm_bindgen(method, js_name = pushErrorScope)]
    pub fn push_error_scope(this: &Device, filter: &JsValue);
    #[wasm_bindgen(method, js_name = popErrorScope)]
    pub fn pop_error_scope(this: &Device) -> Promise;
    #[wasm_bindgen(method, js_name = createShaderModule)]
    pub fn create_shader_module(this: &Device, descriptor: &JsValue) -> JsValue;
    #[wasm_bindgen(method, js_name = createBindGroupLayout)]
    pub fn create_bind_group_layout(this: &Device, descriptor: &JsValue) -> JsValue;
    #[wasm_bindgen(method, js_name = createPipelineLayout)]
    pub fn create_pipeline_layout(this: &Device, descriptor: &JsValue) -> JsValue;
    #[wasm_bindgen(method, js_name = createComputePipeline)]
    pub fn create_compute_pipeline(this: &Device, descriptor: &JsValue) -> JsValue;
    #[wasm_bindgen(method, catch, js_name = createComputePipelineAsync)]
    pub fn create_compute_pipeline_async(this: &Device, descriptor: &JsValue) -> Result<Promise, JsValue>;

    pub type Queue;
    #[wasm_bindgen(method)]
    pub fn submit(this: &Queue, commands: &JsValue);
    #[wasm_bindgen(method, js_name = writeBuffer)]
    pub fn write_array(this: &Queue, buffer: &JsValue, offset: usize, data: &JsValue);
    #[wasm_bindgen(method, js_name = writeBuffer)]
    pub fn write_slice(this: &Queue, buffer: &JsValue, offset: usize, data: &[u8]);
    #[wasm_bindgen(method, catch, js_name = onSubmittedWorkDone)]
    pub fn on_submitted_work_done(this: &Queue) -> Result<Promise, JsValue>;

    pub type Buffer;
    #[wasm_bindgen(method, catch, js_name = mapAsync)]
    pub fn map_async(this: &Buffer, mode: u32, offset: usize, bytes: usize) -> Result<Promise, JsValue>;
    #[wasm_bindgen(method, catch, js_name = getMappedRange)]
    pub fn get_mapped_range(this: &Buffer, offset: usize, bytes: usize) -> Result<ArrayBuffer, JsValue>;
    #[wasm_bindgen(method, catch)]
    pub fn unmap(this: &Buffer) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch)]
    pub fn destroy(this: &Buffer) -> Result<(), JsValue>;
}
