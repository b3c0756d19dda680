//! What all wasm modules share with one another and with the scripts. `src/js/loading/runtime.ts` is the other side.

use crate::workers::Pool;
use js_sys::Promise;
use std::cell::OnceCell;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[derive(Clone)]
    pub type Runtime;
    /// Makes a `TilemulError`.
    #[wasm_bindgen(method)]
    pub fn error(this: &Runtime, code: &str, message: &str) -> JsValue;
    #[wasm_bindgen(method, js_name = noteFallback)]
    pub fn note_fallback(this: &Runtime, from: &str, reason: &str);
    #[wasm_bindgen(method, js_name = isPhone)]
    pub fn is_phone(this: &Runtime) -> bool;
    #[wasm_bindgen(method, getter)]
    pub(crate) fn pool(this: &Runtime) -> Pool;
    #[wasm_bindgen(method, js_name = nextTask)]
    pub(crate) fn next_task(this: &Runtime) -> Promise;
    #[wasm_bindgen(method, js_name = waitForSlice)]
    pub(crate) fn wait_for_slice(this: &Runtime) -> Option<Promise>;
    #[wasm_bindgen(method, js_name = passOn)]
    pub(crate) fn pass_on(this: &Runtime);
    #[wasm_bindgen(method, js_name = endSlice)]
    pub(crate) fn end_slice(this: &Runtime, start: f64);
}

thread_local! {
    static RUNTIME: OnceCell<Runtime> = const { OnceCell::new() };
}

#[wasm_bindgen(js_name = setRuntime)]
pub fn set_runtime(runtime: Runtime) {
    let _ = RUNTIME.with(|cell| cell.set(runtime));
}

pub fn runtime() -> Runtime {
    RUNTIME.with(|cell| cell.get().cloned()).expect("the loader has set the runtime")
}
