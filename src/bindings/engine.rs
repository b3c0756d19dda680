//! One backend: a GPU device or the CPU, with the tensors that live there.

use super::convert::promise;
use crate::backend::gpu::{Features, Gpu};
use crate::backend::{cpu::Cpu, interface::ArrayBackend};
use crate::host::Workers;
use crate::kernel::profile::Kind;
use crate::ops::matmul::{Matmul, mma};
use crate::runtime::{calibrate::calibrate, routing::Router};
#[cfg(feature = "tensors")]
use crate::{backend::cpu::CpuTensors, backend::gpu::GpuTensors, runtime::tensor::Heap, runtime::tensor::Target};
use js_sys::{Float64Array, Function, Promise};
use std::rc::Rc;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub struct Engine {
    pub(super) gpu: Option<Rc<Gpu>>,
    #[cfg(feature = "tensors")]
    pub(super) heap: Rc<Heap>,
}

impl Engine {
    pub(super) fn for_arrays(&self) -> Rc<dyn ArrayBackend> {
        if let Some(gpu) = &self.gpu { gpu.clone() } else { Rc::new(Cpu) }
    }
}

#[wasm_bindgen]
impl Engine {
    /// `workers` are for the engine's tensors. A call on arrays brings its own.
    pub fn cpu(#[cfg_attr(not(feature = "tensors"), expect(unused_variables))] workers: Option<Workers>) -> Self {
        Self {
            gpu: None,
            #[cfg(feature = "tensors")]
            heap: Heap::new(Box::new(CpuTensors::new(workers)), Target::Cpu),
        }
    }

    #[wasm_bindgen(unchecked_return_type = "Promise<Engine>")]
    pub fn adopt(device: JsValue, kind: Kind, tensor_cores: bool, integer_dot: bool, on_fallback: Function) -> Promise {
        promise(Box::pin(async move {
            let features = Features { kind, tensor_cores: tensor_cores.then(mma::sample), integer_dot };
            let gpu = Gpu::adopt(device, features, Matmul::benchmark, on_fallback).await?;
            Ok(Self {
                #[cfg(feature = "tensors")]
                heap: Heap::new(Box::new(GpuTensors::new(gpu.clone())), Target::Gpu),
                gpu: Some(gpu),
            }
            .into())
        }))
    }

    /// Resolves to the numbers of a [`Router`].
    #[wasm_bindgen(unchecked_return_type = "Promise<Float64Array>")]
    pub fn calibrate(&self) -> Promise {
        let gpu = self.gpu.clone();
        promise(Box::pin(async move {
            let measured = if let Some(gpu) = gpu { calibrate(&gpu).await.ok() } else { None };
            Ok(Float64Array::from(bytemuck::cast_slice(&[measured.unwrap_or(Router::TYPICAL)])).into())
        }))
    }
}
