//! Errors, promises and callbacks as they cross the boundary.

use js_sys::{Function, Promise};
use tilemul_core::error::{Error, Result, stopped};
use tilemul_host::{Pending, runtime};
use wasm_bindgen::prelude::*;

/// An error that an export throws as a `TilemulError`.
pub struct Thrown(Error);

pub type Exported<T = ()> = std::result::Result<T, Thrown>;

impl From<Error> for Thrown {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<Thrown> for JsValue {
    fn from(Thrown(error): Thrown) -> Self {
        runtime().error(error.code.name(), &error.message)
    }
}

pub fn promise(work: Pending<'static, JsValue>) -> Promise {
    wasm_bindgen_futures::future_to_promise(async move { work.await.map_err(|error| Thrown(error).into()) })
}

/// `callback` takes the fraction done and returns whether to go on.
pub fn checkpoint_of(callback: Function) -> impl Fn(f64) -> Result {
    move |done| match callback.call1(&JsValue::UNDEFINED, &done.into()) {
        Ok(answer) if answer.is_truthy() => Ok(()),
        _ => Err(stopped()),
    }
}
