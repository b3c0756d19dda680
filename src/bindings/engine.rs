//! One backend: a GPU device or the CPU, with the tensors that live there.

use super::{call::Router, dtype, integers, promise, tensor::Handle};
use crate::backend::gpu::Gpu;
use crate::core::error::Result;
use crate::core::shape::Shape;
use crate::host::HostArray;
use crate::plan::choice::{Choice, Method};
use crate::plan::device::{Class, DeviceInfo};
use crate::plan::route;
use crate::runtime::arrays::calibrate;
use crate::runtime::tensor::{Home, Tensor};
use js_sys::Promise;
use std::rc::Rc;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub struct Engine(Rc<Home>);

impl Engine {
    pub(super) fn gpu(&self) -> Option<&Rc<Gpu>> {
        self.0.gpu.as_ref()
    }
}

fn shape(sizes: &[f64]) -> Result<Shape> {
    Shape::new("the tensor", &integers(sizes))
}

#[wasm_bindgen]
impl Engine {
    pub fn cpu() -> Self {
        Self(Home::new(None))
    }

    #[wasm_bindgen(unchecked_return_type = "Promise<Engine>")]
    pub fn adopt(device: JsValue, vendor: &str, emulated: bool, tensor_cores: bool) -> Promise {
        let class = Class::of(vendor, emulated);
        promise(Box::pin(
            async move { Ok(Self(Home::new(Some(Gpu::adopt(device, class, tensor_cores).await?))).into()) },
        ))
    }

    #[wasm_bindgen(unchecked_return_type = "Promise<Router>")]
    pub fn calibrate(&self) -> Promise {
        let gpu = self.gpu().cloned();
        promise(Box::pin(async move {
            let measured = if let Some(gpu) = gpu { calibrate(&gpu).await.ok() } else { None };
            Ok(Router(measured.unwrap_or(route::Router::TYPICAL)).into())
        }))
    }

    #[wasm_bindgen(js_name = maxTensorBytes)]
    pub fn max_tensor_bytes(&self) -> usize {
        self.0.max_tensor_bytes()
    }

    /// Tensors, their bytes, and pooled bytes.
    pub fn memory(&self) -> Vec<f64> {
        let pooled = self.gpu().map_or(0, |gpu| gpu.pooled_bytes());
        vec![self.0.tensors.get() as f64, self.0.live_bytes.get() as f64, pooled as f64]
    }

    pub fn sync(&self) -> Promise {
        let work = self.gpu().map(|gpu| (gpu.clone(), gpu.finished()));
        promise(Box::pin(async move {
            if let Some((gpu, finished)) = work {
                gpu.hasten(&finished).await?;
            }
            Ok(JsValue::UNDEFINED)
        }))
    }

    pub fn release(&self) {
        self.0.release();
    }

    pub fn upload(&self, bytes: JsValue, length: f64, sizes: &[f64], is_f16: bool) -> Result<Handle> {
        Tensor::upload(&self.0, shape(sizes)?, dtype(is_f16), &HostArray::new("values", bytes), length as u64)
            .map(Handle)
    }

    pub fn zeros(&self, sizes: &[f64], is_f16: bool) -> Result<Handle> {
        Tensor::zeros(&self.0, shape(sizes)?, dtype(is_f16)).map(Handle)
    }

    #[wasm_bindgen(js_name = fromBuffer)]
    pub fn copy_buffer(&self, buffer: &JsValue, size: f64, offset: f64, sizes: &[f64]) -> Result<Handle> {
        Tensor::from_buffer(&self.0, buffer, size as u64, offset as u64, shape(sizes)?).map(Handle)
    }

    /// For tests and tuning: uses the named kernel wherever it can run, or the planner's for any other name.
    /// Returns every kernel's name, one a line.
    pub fn force(&self, name: &str, splits: usize) -> String {
        let forced = Method::all().find(|method| method.name() == name).map(|method| Choice { method, splits });
        self.gpu().iter().for_each(|gpu| gpu.info.set(DeviceInfo { forced, ..gpu.info.get() }));
        Method::all().fold(String::new(), |names, method| names + &method.name() + "\n")
    }
}
