//! The exports that make tensors on an engine, and account for them.

use super::convert::{promise, shape};
use super::engine::Engine;
use super::handles::{Handle, hold};
use crate::core::dtype::Dtype;
use crate::core::error::Result;
use crate::host::HostArray;
use crate::runtime::tensor::Tensor;
use js_sys::Promise;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
impl Engine {
    #[wasm_bindgen(js_name = maxTensorBytes)]
    pub fn max_tensor_bytes(&self) -> usize {
        self.heap.backend.limits().max_tensor_bytes()
    }

    /// Gives the number of tensors, their bytes, and the pooled bytes.
    pub fn memory(&self) -> Vec<f64> {
        let pooled = self.heap.backend.pooled_bytes();
        vec![self.heap.tensors.get() as f64, self.heap.live_bytes.get() as f64, pooled as f64]
    }

    pub fn sync(&self) -> Promise {
        self.heap.send();
        let done = self.heap.backend.sync();
        promise(Box::pin(async { done.await.map(|()| JsValue::UNDEFINED) }))
    }

    #[wasm_bindgen(js_name = setInScope)]
    pub fn set_in_scope(&self, is_in_scope: bool) {
        self.heap.set_in_scope(is_in_scope);
    }

    pub fn release(&self, is_idle: bool) {
        self.heap.release(is_idle);
    }

    pub fn upload(&self, bytes: JsValue, length: f64, sizes: &[f64], dtype: Dtype) -> Result<Handle> {
        Tensor::upload(&self.heap, shape(sizes, dtype)?, dtype, &HostArray::new("values", bytes), length as u64)
            .and_then(hold)
    }

    #[wasm_bindgen(js_name = fromBytes)]
    pub fn copy_bytes(&self, bytes: JsValue, sizes: &[f64], dtype: Dtype) -> Result<Handle> {
        Tensor::from_bytes(&self.heap, shape(sizes, dtype)?, dtype, &HostArray::new("bytes", bytes)).and_then(hold)
    }

    pub fn zeros(&self, sizes: &[f64], dtype: Dtype) -> Result<Handle> {
        Tensor::zeros(&self.heap, shape(sizes, dtype)?, dtype).and_then(hold)
    }

    #[wasm_bindgen(js_name = fromBuffer)]
    pub fn copy_buffer(&self, buffer: &JsValue, size: f64, offset: f64, sizes: &[f64]) -> Result<Handle> {
        Tensor::from_buffer(&self.heap, buffer, size as u64, offset as u64, shape(sizes, Dtype::F32)?).and_then(hold)
    }
}
