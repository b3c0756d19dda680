//! A tensor as JavaScript holds it. wasm-bindgen frees one that is garbage collected.
//!
//! wasm-bindgen cannot pass an optional reference, so an absent tensor is any tensor with its flag off.

use super::{gemm, integers, promise};
use crate::core::error::Result;
use crate::core::shape::Shape;
use crate::host::HostArray;
use crate::problem::{Elementwise, RowOp};
use crate::runtime::tensor::Tensor;
use js_sys::{Array, Promise};
use wasm_bindgen::prelude::*;

/// The flags above those that `gemm` reads.
const HAS_EXTRA: usize = 1 << 8;
const HAS_OUT: usize = 1 << 9;
const MULTIPLY: usize = 1 << 10;

#[wasm_bindgen]
pub struct Handle(pub(super) Tensor);

impl Handle {
    fn when(&self, flags: usize, flag: usize) -> Option<&Tensor> {
        (flags & flag != 0).then_some(&self.0)
    }
}

#[wasm_bindgen]
impl Handle {
    pub fn rank(&self) -> usize {
        self.0.shape.len()
    }

    pub fn size(&self, axis: usize) -> usize {
        self.0.shape[axis]
    }

    pub fn matmul(
        &self,
        other: &Self,
        bias: &Self,
        out: &Self,
        flags: usize,
        alpha: f32,
        beta: f32,
    ) -> Result<Option<Self>> {
        let options = gemm(flags % HAS_EXTRA, alpha, beta);
        Ok(self.0.matmul(&other.0, bias.when(flags, HAS_EXTRA), options, out.when(flags, HAS_OUT))?.map(Self))
    }

    pub fn elementwise(&self, other: &Self, scalar: f32, out: &Self, flags: usize) -> Result<Option<Self>> {
        let op = if flags & MULTIPLY == 0 { Elementwise::Add } else { Elementwise::Mul };
        Ok(self.0.elementwise(op, other.when(flags, HAS_EXTRA), scalar, out.when(flags, HAS_OUT))?.map(Self))
    }

    pub fn softmax(&self) -> Result<Self> {
        self.0.along_rows(RowOp::Softmax).map(Self)
    }

    pub fn normalize(&self) -> Result<Self> {
        self.0.along_rows(RowOp::Normalize).map(Self)
    }

    /// The values, and the bits of the indices.
    #[wasm_bindgen(unchecked_return_type = "Promise<[Float32Array<ArrayBuffer>, Float32Array<ArrayBuffer>]>")]
    pub fn topk(&self, k: f64) -> Result<Promise> {
        let best = self.0.topk(k as u64)?;
        Ok(promise(Box::pin(async {
            best.await.map(|best| Array::of2(best.values.as_js(), best.indices.as_js()).into())
        })))
    }

    pub fn reshape(&self, sizes: &[f64]) -> Result<Self> {
        self.0.reshape(Shape::new("the tensor", &integers(sizes))?).map(Self)
    }

    pub fn slice(&self, start: f64, end: Option<f64>) -> Result<Self> {
        self.0.slice(start as u64, end.map(|end| end as u64)).map(Self)
    }

    pub fn transpose(&self, axes: Option<Vec<f64>>) -> Result<Self> {
        self.0.transpose(axes.as_deref().map(integers).as_deref()).map(Self)
    }

    #[wasm_bindgen(js_name = writeValues)]
    pub fn write_values(&self, row: f64, bytes: JsValue, length: f64) -> Result {
        self.0.write_values(row as u64, &HostArray::new("values", bytes), length as u64)
    }

    #[wasm_bindgen(js_name = writeTensor)]
    pub fn write_tensor(&self, row: f64, source: &Self) -> Result {
        self.0.write_tensor(row as u64, &source.0)
    }

    #[wasm_bindgen(unchecked_return_type = "Promise<Float32Array<ArrayBuffer>>")]
    pub fn read(&self, out: JsValue) -> Result<Promise> {
        let values = self.0.read((!out.is_undefined()).then(|| HostArray::new("out", out)))?;
        Ok(promise(Box::pin(async { values.await.map(|values| values.as_js().clone()) })))
    }

    #[wasm_bindgen(unchecked_return_type = "[GPUBuffer, number, number]")]
    pub fn lend(&self) -> Result<Array> {
        let (buffer, bytes) = self.0.lend()?;
        Ok(Array::of3(buffer.as_js(), &(bytes.start as f64).into(), &(bytes.len() as f64).into()))
    }
}
