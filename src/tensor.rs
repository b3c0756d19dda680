//! The exports that inspect, view, read, write and free a tensor.

use crate::handles::{Handle, get, hold, optional, release};
use crate::sizes::shape;
use js_sys::{Array, Function, Promise};
use tilemul_bindings::convert::{Exported, checkpoint_of, promise};
use tilemul_core::dtype::Dtype;
use tilemul_host::{HostArray, Pending};
use tilemul_ops::search::Metric;
use tilemul_tensors::{Best, Filter, encode, list_flagged};
use wasm_bindgen::prelude::*;

fn arrays_of(best: Pending<'static, Best>) -> Promise {
    promise(Box::pin(async { best.await.map(|best| Array::of2(best.values.as_js(), best.indices.as_js()).into()) }))
}

fn array_of(values: Pending<'static, HostArray>) -> Promise {
    promise(Box::pin(async { values.await.map(|values| values.as_js().clone()) }))
}

#[wasm_bindgen]
pub fn free(tensor: Handle) {
    release(tensor);
}

#[wasm_bindgen]
pub fn rank(tensor: Handle) -> usize {
    get(tensor).shape.len()
}

#[wasm_bindgen]
pub fn dtype(tensor: Handle) -> Dtype {
    get(tensor).dtype()
}

#[wasm_bindgen]
pub fn size(tensor: Handle, axis: usize) -> usize {
    get(tensor).shape[axis]
}

/// Resolves to the values, and the bits of the indices.
#[wasm_bindgen(unchecked_return_type = "Promise<[Float32Array<ArrayBuffer>, Float32Array<ArrayBuffer>]>")]
pub fn topk(tensor: Handle, k: f64) -> Exported<Promise> {
    Ok(arrays_of(get(tensor).topk(k as u64)?))
}

/// The result is as for `topk`. Past the rows that the filter allows, the indices have all their bits set.
#[wasm_bindgen(unchecked_return_type = "Promise<[Float32Array<ArrayBuffer>, Float32Array<ArrayBuffer>]>")]
#[expect(clippy::too_many_arguments, reason = "an object of options would need glue of its own")]
pub fn search(
    table: Handle,
    queries: Handle,
    k: f64,
    metric: Metric,
    takes_signs: bool,
    filter: Handle,
    is_list: bool,
    checkpoint: Function,
) -> Exported<Promise> {
    let checkpoint = Box::new(checkpoint_of(checkpoint));
    let filter = optional(filter);
    let filter = filter.as_deref().map(|tensor| Filter { tensor, is_list });
    Ok(arrays_of(get(table).search(&get(queries), k as u64, (metric, takes_signs), filter, checkpoint)?))
}

#[wasm_bindgen(js_name = listFlagged, unchecked_return_type = "Float32Array | undefined")]
pub fn flagged(flags: JsValue, most: usize) -> Exported<JsValue> {
    let list = list_flagged(&HostArray::new("filter", flags), most)?;
    Ok(list.map(|list| list.as_js().clone()).unwrap_or_default())
}

#[wasm_bindgen(unchecked_return_type = "Float32Array | undefined")]
pub fn peek(tensor: Handle) -> JsValue {
    get(tensor).peek().map(|values| values.as_js().clone()).unwrap_or_default()
}

#[wasm_bindgen]
pub fn reshape(tensor: Handle, sizes: &[f64]) -> Exported<Handle> {
    let tensor = get(tensor);
    hold(tensor.reshape(shape(sizes, tensor.dtype())?)?)
}

#[wasm_bindgen]
pub fn slice(tensor: Handle, start: f64, end: Option<f64>) -> Exported<Handle> {
    hold(get(tensor).slice(start as u64, end.map(|end| end as u64))?)
}

#[wasm_bindgen(js_name = writeValues)]
pub fn write_values(tensor: Handle, row: f64, bytes: JsValue, length: f64) -> Exported {
    Ok(get(tensor).write_values(row as u64, &HostArray::new("values", bytes), length as u64)?)
}

#[wasm_bindgen(js_name = writeBytes)]
pub fn write_bytes(tensor: Handle, row: f64, bytes: JsValue) -> Exported {
    Ok(get(tensor).write_stored(row as u64, &HostArray::new("bytes", bytes))?)
}

#[wasm_bindgen(js_name = writeTensor)]
pub fn write_tensor(tensor: Handle, row: f64, source: Handle) -> Exported {
    Ok(get(tensor).write_tensor(row as u64, &get(source))?)
}

#[wasm_bindgen(unchecked_return_type = "Promise<Float32Array<ArrayBuffer>>")]
pub fn read(tensor: Handle, out: JsValue) -> Exported<Promise> {
    Ok(array_of(get(tensor).read(HostArray::optional("out", out))?))
}

#[wasm_bindgen(js_name = readBytes, unchecked_return_type = "Promise<Uint8Array<ArrayBuffer>>")]
pub fn read_bytes(tensor: Handle) -> Exported<Promise> {
    Ok(array_of(get(tensor).read_bytes()?))
}

#[wasm_bindgen(unchecked_return_type = "[GPUBuffer, number, number]")]
pub fn lend(tensor: Handle) -> Exported<Array> {
    let (buffer, bytes) = get(tensor).lend()?;
    Ok(Array::of3(&buffer, &(bytes.start as f64).into(), &(bytes.len() as f64).into()))
}

/// Gives the storage of a tensor with these values. `method` is who asks.
#[wasm_bindgen(js_name = encode, unchecked_return_type = "Uint8Array")]
pub fn encode_values(method: &str, values: JsValue, dtype: Dtype) -> Exported<JsValue> {
    dtype.format().check_rounds(method)?;
    Ok(encode(dtype.format(), &HostArray::new("values", values))?.as_js().clone())
}
