//! One backend: a GPU device or the CPU.

use crate::{calibrate::calibrate, convert::promise};
use js_sys::{Float64Array, Promise};
use std::rc::Rc;
use tilemul_gpu::{Features, Gpu};
use tilemul_kernel::profile::Kind;
use tilemul_ops::matmul::{Matmul, mma};
use tilemul_rules::routing::Router;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub struct Engine {
    #[wasm_bindgen(skip)]
    pub gpu: Option<Rc<Gpu>>,
}

#[wasm_bindgen]
impl Engine {
    pub fn cpu() -> Self {
        Self { gpu: None }
    }

    #[wasm_bindgen(unchecked_return_type = "Promise<Engine>")]
    pub fn adopt(device: JsValue, kind: Kind, tensor_cores: bool, integer_dot: bool) -> Promise {
        promise(Box::pin(async move {
            let features = Features { kind, tensor_cores: tensor_cores.then(mma::sample), integer_dot };
            Ok(Self { gpu: Some(Gpu::adopt(device, features, Matmul::benchmark).await?) }.into())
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
