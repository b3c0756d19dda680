//! The tuner's exports.

use js_sys::{Function, Promise};
use std::sync::atomic::Ordering::Relaxed;
use tilemul_arithmetic::product::cpu::VERSIONS;
use tilemul_bindings::convert::{checkpoint_of, promise};
use tilemul_gpu::exports::Engine;
use tilemul_kernel::method::Choice;
use tilemul_ops::matmul::schedule::methods;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub fn tune(engine: &Engine, checkpoint: Function) -> Promise {
    let gpu = engine.gpu.clone();
    promise(Box::pin(async move {
        gpu.tuner.tune(&checkpoint_of(checkpoint)).await?;
        Ok(JsValue::UNDEFINED)
    }))
}

#[wasm_bindgen]
pub fn measurements(engine: &Engine) -> Vec<f64> {
    engine.gpu.profile.get().measurements()
}

#[wasm_bindgen]
pub fn restore(engine: &Engine, measurements: &[f64]) {
    engine.gpu.profile.edit().restore(measurements);
}

/// Resolves when the tuner has nothing left to learn. Only tests and the benchmark call this.
#[wasm_bindgen(js_name = tunerIdle)]
pub fn tuner_idle(engine: &Engine) -> Promise {
    let idle = engine.gpu.tuner.idle();
    promise(Box::pin(async move {
        idle.wait().await?;
        Ok(JsValue::UNDEFINED)
    }))
}

/// Makes tests and the benchmark use the named kernel wherever it can run, or the planner's for any other name.
/// Returns every kernel's name, one a line.
#[wasm_bindgen]
pub fn force(engine: &Engine, name: &str, splits: usize, paused: bool, binds_exactly: bool) -> String {
    let gpu = &engine.gpu;
    let mut profile = gpu.profile.edit();
    let mut names = String::new();
    let mut forced = None;
    for method in methods(&profile) {
        forced = forced.or((method.name() == name).then_some(Choice { method, splits }));
        names = names + &method.name() + "\n";
    }
    profile.forced = forced;
    profile.binds_exactly = binds_exactly;
    profile.is_paused = paused;
    names
}

#[wasm_bindgen(js_name = forceOnCpu)]
pub fn force_on_cpu(name: &str) -> String {
    VERSIONS.uses_second.store(name == VERSIONS.names[1], Relaxed);
    VERSIONS.names.join("\n")
}
