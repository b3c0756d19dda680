//! One backend: a GPU device or the CPU, with the tensors that live there.

use super::convert::{promise, shape};
use super::tensor::Handle;
use crate::backend::{cpu::Cpu, gpu::Gpu};
use crate::core::dtype::Dtype;
use crate::core::error::Result;
use crate::host::{HostArray, Workers};
use crate::kernel::profile::Kind;
use crate::runtime::arrays::calibrate;
use crate::runtime::routing;
use crate::runtime::tensor::{Heap, Tensor};
use js_sys::{Function, Promise};
use std::{any::Any, rc::Rc};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub struct Router(pub(super) routing::Router);

#[wasm_bindgen]
pub struct Engine(Rc<Heap>);

impl Engine {
    /// For routing and streaming.
    pub(super) fn gpu(&self) -> Option<&Rc<Gpu>> {
        (&*self.0.backend as &dyn Any).downcast_ref()
    }
}

#[wasm_bindgen]
impl Engine {
    pub fn cpu(workers: Option<Workers>) -> Self {
        Self(Heap::new(Box::new(Cpu::new(workers))))
    }

    #[wasm_bindgen(unchecked_return_type = "Promise<Engine>")]
    pub fn adopt(device: JsValue, kind: Kind, tensor_cores: bool, integer_dot: bool, on_fallback: Function) -> Promise {
        promise(Box::pin(async move {
            Ok(Self(Heap::new(Box::new(Gpu::adopt(device, kind, tensor_cores, integer_dot, on_fallback).await?)))
                .into())
        }))
    }

    #[wasm_bindgen(unchecked_return_type = "Promise<Router>")]
    pub fn calibrate(&self) -> Promise {
        let gpu = self.gpu().cloned();
        promise(Box::pin(async move {
            let measured = if let Some(gpu) = gpu { calibrate(&gpu).await.ok() } else { None };
            Ok(Router(measured.unwrap_or(routing::Router::TYPICAL)).into())
        }))
    }

    #[wasm_bindgen(js_name = maxTensorBytes)]
    pub fn max_tensor_bytes(&self) -> usize {
        self.0.backend.limits().max_tensor_bytes()
    }

    /// Tensors, their bytes, and pooled bytes.
    pub fn memory(&self) -> Vec<f64> {
        let pooled = self.0.backend.pooled_bytes();
        vec![self.0.tensors.get() as f64, self.0.live_bytes.get() as f64, pooled as f64]
    }

    pub fn sync(&self) -> Promise {
        let done = self.0.backend.sync();
        promise(Box::pin(async { done.await.map(|()| JsValue::UNDEFINED) }))
    }

    pub fn release(&self, is_idle: bool) {
        self.0.release(is_idle);
    }

    pub fn upload(&self, bytes: JsValue, length: f64, sizes: &[f64], dtype: Dtype) -> Result<Handle> {
        Tensor::upload(&self.0, shape(sizes)?, dtype, &HostArray::new("values", bytes), length as u64).map(Handle)
    }

    #[wasm_bindgen(js_name = fromBytes)]
    pub fn copy_bytes(&self, bytes: JsValue, sizes: &[f64], dtype: Dtype) -> Result<Handle> {
        Tensor::from_bytes(&self.0, shape(sizes)?, dtype, &HostArray::new("bytes", bytes)).map(Handle)
    }

    pub fn zeros(&self, sizes: &[f64], dtype: Dtype) -> Result<Handle> {
        Tensor::zeros(&self.0, shape(sizes)?, dtype).map(Handle)
    }

    #[wasm_bindgen(js_name = fromBuffer)]
    pub fn copy_buffer(&self, buffer: &JsValue, size: f64, offset: f64, sizes: &[f64]) -> Result<Handle> {
        Tensor::from_buffer(&self.0, buffer, size as u64, offset as u64, shape(sizes)?).map(Handle)
    }
}
