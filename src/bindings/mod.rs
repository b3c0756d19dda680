//! The exports that `src/js` calls. It has checked types already: sizes are non-negative integers, and
//! enums are indices. No export is `async`, since that would hold its borrows until it ends.

mod call;
mod engine;
mod tensor;

use crate::core::error::{Error, Result};
use crate::problem::{Activation, Dtype, Gemm, Precision};
use js_sys::{Function, Promise};
use std::{cell::OnceCell, pin::Pin};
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

fn promise(work: Pin<Box<dyn Future<Output = Result<JsValue>>>>) -> Promise {
    wasm_bindgen_futures::future_to_promise(async move { work.await.map_err(JsValue::from) })
}

fn integers(sizes: &[f64]) -> Vec<u64> {
    sizes.iter().map(|&size| size as u64).collect()
}

fn dtype(is_f16: bool) -> Dtype {
    if is_f16 { Dtype::F16 } else { Dtype::F32 }
}

/// `flags` is packed by `gemmOptions` in `src/js/arguments.ts`.
fn gemm(flags: usize, alpha: f32, beta: f32) -> Gemm {
    Gemm {
        transpose_a: flags & 1 != 0,
        transpose_b: flags & 2 != 0,
        alpha,
        beta,
        precision: [Precision::Highest, Precision::High, Precision::Medium][(flags >> 2 & 3) % 3],
        activation: Activation::ALL[(flags >> 4) % Activation::ALL.len()],
    }
}
