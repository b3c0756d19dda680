//! A tensor as JavaScript holds it. wasm-bindgen frees one that is garbage collected.

use super::convert::{checkpoint_of, promise, shape};
use crate::backend::Pending;
use crate::core::dtype::Dtype;
use crate::core::error::Result;
use crate::host::HostArray;
use crate::ops::search::Metric;
use crate::runtime::tensor::{Best, Tensor, encode};
use js_sys::{Array, Function, Promise};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub struct Handle(pub(super) Tensor);

fn arrays_of(best: Pending<Best>) -> Promise {
    promise(Box::pin(async { best.await.map(|best| Array::of2(best.values.as_js(), best.indices.as_js()).into()) }))
}

#[wasm_bindgen]
impl Handle {
    pub fn rank(&self) -> usize {
        self.0.shape.len()
    }

    pub fn dtype(&self) -> Dtype {
        self.0.dtype()
    }

    pub fn size(&self, axis: usize) -> usize {
        self.0.shape[axis]
    }

    /// The values, and the bits of the indices.
    #[wasm_bindgen(unchecked_return_type = "Promise<[Float32Array<ArrayBuffer>, Float32Array<ArrayBuffer>]>")]
    pub fn topk(&self, k: f64) -> Result<Promise> {
        self.0.topk(k as u64).map(arrays_of)
    }

    /// As `topk`. Past the rows that the filter allows, the indices have all their bits set.
    #[wasm_bindgen(unchecked_return_type = "Promise<[Float32Array<ArrayBuffer>, Float32Array<ArrayBuffer>]>")]
    pub fn search(
        &self,
        queries: &Self,
        k: f64,
        metric: Metric,
        filter: &Self,
        has_filter: bool,
        checkpoint: Function,
    ) -> Result<Promise> {
        self.0
            .search(&queries.0, k as u64, metric, filter.given(has_filter), Box::new(checkpoint_of(checkpoint)))
            .map(arrays_of)
    }

    pub fn reshape(&self, sizes: &[f64]) -> Result<Self> {
        self.0.reshape(shape(sizes)?).map(Self)
    }

    pub fn slice(&self, start: f64, end: Option<f64>) -> Result<Self> {
        self.0.slice(start as u64, end.map(|end| end as u64)).map(Self)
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
        let values = self.0.read(HostArray::optional("out", out))?;
        Ok(promise(Box::pin(async { values.await.map(|values| values.as_js().clone()) })))
    }

    #[wasm_bindgen(js_name = readBytes, unchecked_return_type = "Promise<Uint8Array<ArrayBuffer>>")]
    pub fn read_bytes(&self) -> Result<Promise> {
        let bytes = self.0.read_bytes()?;
        Ok(promise(Box::pin(async { bytes.await.map(|bytes| bytes.as_js().clone()) })))
    }

    #[wasm_bindgen(unchecked_return_type = "[GPUBuffer, number, number]")]
    pub fn lend(&self) -> Result<Array> {
        let (buffer, bytes) = self.0.lend()?;
        Ok(Array::of3(&buffer, &(bytes.start as f64).into(), &(bytes.len() as f64).into()))
    }
}

/// The storage of a tensor with these values. `method` is who asks.
#[wasm_bindgen(js_name = encode, unchecked_return_type = "Uint8Array")]
pub fn encode_values(method: &str, values: JsValue, dtype: Dtype) -> Result<JsValue> {
    dtype.format().check_rounds(method)?;
    encode(dtype.format(), &HostArray::new("values", values)).map(|bytes| bytes.as_js().clone())
}
