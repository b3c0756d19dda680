//! The exports that make tensors on a backend, and account for them.

use crate::handles::{Handle, hold};
use crate::sizes::shape;
use js_sys::Promise;
use std::rc::Rc;
use tilemul_bindings::convert::{Exported, promise};
use tilemul_core::dtype::Dtype;
use tilemul_gpu::exports::Engine;
use tilemul_host::{HostArray, Workers};
use tilemul_tensors::backend::{CpuTensors, GpuTensors};
use tilemul_tensors::{Heap, Target, Tensor};
use wasm_bindgen::prelude::*;

#[wasm_bindgen(js_name = Heap)]
pub struct ExportedHeap(Rc<Heap>);

#[wasm_bindgen(js_class = Heap)]
impl ExportedHeap {
    #[wasm_bindgen(js_name = onGpu)]
    pub fn on_gpu(engine: &Engine) -> Self {
        Self(Heap::new(Box::new(GpuTensors::new(engine.gpu.clone())), Target::Gpu))
    }

    #[wasm_bindgen(js_name = onCpu)]
    pub fn on_cpu(threads: usize) -> Self {
        Self(Heap::new(Box::new(CpuTensors::new(Some(Workers::new(threads)))), Target::Cpu))
    }

    pub fn send(&self) {
        self.0.send();
    }

    #[wasm_bindgen(js_name = maxTensorBytes)]
    pub fn max_tensor_bytes(&self) -> usize {
        self.0.backend.limits().max_tensor_bytes()
    }

    /// Gives the number of tensors, their bytes, and the pooled bytes.
    pub fn memory(&self) -> Vec<f64> {
        let pooled = self.0.backend.pooled_bytes();
        vec![self.0.tensors.get() as f64, self.0.live_bytes.get() as f64, pooled as f64]
    }

    pub fn sync(&self) -> Promise {
        self.0.send();
        let done = self.0.backend.sync();
        promise(Box::pin(async { done.await.map(|()| JsValue::UNDEFINED) }))
    }

    #[wasm_bindgen(js_name = setInScope)]
    pub fn set_in_scope(&self, is_in_scope: bool) {
        self.0.set_in_scope(is_in_scope);
    }

    pub fn release(&self, is_idle: bool) {
        self.0.release(is_idle);
    }

    pub fn upload(&self, bytes: JsValue, length: f64, sizes: &[f64], dtype: Dtype) -> Exported<Handle> {
        hold(Tensor::upload(&self.0, shape(sizes, dtype)?, dtype, &HostArray::new("values", bytes), length as u64)?)
    }

    #[wasm_bindgen(js_name = fromBytes)]
    pub fn copy_bytes(&self, bytes: JsValue, sizes: &[f64], dtype: Dtype) -> Exported<Handle> {
        hold(Tensor::from_bytes(&self.0, shape(sizes, dtype)?, dtype, &HostArray::new("bytes", bytes))?)
    }

    pub fn zeros(&self, sizes: &[f64], dtype: Dtype) -> Exported<Handle> {
        hold(Tensor::zeros(&self.0, shape(sizes, dtype)?, dtype)?)
    }

    #[wasm_bindgen(js_name = fromBuffer)]
    pub fn copy_buffer(&self, buffer: &JsValue, size: f64, offset: f64, sizes: &[f64]) -> Exported<Handle> {
        hold(Tensor::from_buffer(&self.0, buffer, size as u64, offset as u64, shape(sizes, Dtype::F32)?)?)
    }
}
