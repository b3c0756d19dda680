//! Errors, promises and sizes as they cross the boundary.

use crate::backend::interface::Pending;
use crate::core::error::{Error, Result, stopped};
#[cfg(feature = "tensors")]
use crate::core::{dtype::Dtype, shape::Shape};
use js_sys::{Function, Promise};
use std::cell::OnceCell;
use wasm_bindgen::prelude::*;

thread_local! {
    static MAKE_ERROR: OnceCell<Function> = const { OnceCell::new() };
}

/// Takes `(code, message) => TilemulError`.
#[wasm_bindgen(js_name = setErrorFactory)]
pub fn set_error_factory(factory: Function) {
    let _ = MAKE_ERROR.with(|cell| cell.set(factory));
}

impl From<Error> for JsValue {
    fn from(error: Error) -> Self {
        let (code, message) = (error.code.name().into(), Self::from(error.message));
        MAKE_ERROR.with(|cell| cell.get()?.call2(&Self::UNDEFINED, &code, &message).ok()).unwrap_or(message)
    }
}

pub fn promise(work: Pending<'static, JsValue>) -> Promise {
    wasm_bindgen_futures::future_to_promise(async move { work.await.map_err(JsValue::from) })
}

/// `callback` takes the fraction done and returns whether to go on.
pub fn checkpoint_of(callback: Function) -> impl Fn(f64) -> Result {
    move |done| match callback.call1(&JsValue::UNDEFINED, &done.into()) {
        Ok(answer) if answer.is_truthy() => Ok(()),
        _ => Err(stopped()),
    }
}

#[cfg(feature = "tensors")]
pub fn integers(sizes: &[f64]) -> Vec<u64> {
    sizes.iter().map(|&size| size as u64).collect()
}

#[cfg(feature = "tensors")]
pub fn signed(positions: &[f64]) -> Vec<i64> {
    positions.iter().map(|&position| position as i64).collect()
}

#[cfg(feature = "tensors")]
pub fn shape(sizes: &[f64], dtype: Dtype) -> Result<Shape> {
    Shape::stored("the tensor", &integers(sizes), dtype.format().max_elements())
}
