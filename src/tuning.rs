//! The tuner's exports. All but `force` do nothing on the CPU.

use js_sys::{Function, Promise};
use std::sync::atomic::Ordering::Relaxed;
use tilemul_arithmetic::product::cpu::VERSIONS;
use tilemul_bindings::Engine;
use tilemul_bindings::convert::{checkpoint_of, promise};
use tilemul_kernel::method::Choice;
use tilemul_ops::matmul::schedule::methods;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub fn tune(engine: &Engine, checkpoint: Function) -> Promise {
    let gpu = engine.gpu.clone();
    promise(Box::pin(async move {
        if let Some(gpu) = gpu {
            gpu.tuner.tune(&checkpoint_of(checkpoint)).await?;
        }
        Ok(JsValue::UNDEFINED)
    }))
}

#[wasm_bindgen]
pub fn measurements(engine: &Engine) -> Vec<f64> {
    engine.gpu.as_ref().map(|gpu| gpu.profile.get().measurements()).unwrap_or_default()
}

#[wasm_bindgen]
pub fn restore(engine: &Engine, measurements: &[f64]) {
    engine.gpu.iter().for_each(|gpu| gpu.profile.edit().restore(measurements));
}

/// Resolves when the tuner has nothing left to learn. Only tests and the benchmark call this.
#[wasm_bindgen(js_name = tunerIdle)]
pub fn tuner_idle(engine: &Engine) -> Promise {
    let idle = engine.gpu.as_ref().map(|gpu| gpu.tuner.idle());
    promise(Box::pin(async move {
        if let Some(idle) = idle {
            idle.wait().await?;
        }
        Ok(JsValue::UNDEFINED)
    }))
}

/// Makes tests and the benchmark use the named kernel wherever it can run, or the planner's for any other name.
/// Returns every kernel's name, one a line.
#[wasm_bindgen]
pub fn force(engine: &Engine, name: &str, splits: usize, paused: bool, binds_exactly: bool) -> String {
    let Some(gpu) = engine.gpu.as_ref() else {
        VERSIONS.uses_second.store(name == VERSIONS.names[1], Relaxed);
        return format!("{}\n{}", VERSIONS.names[0], VERSIONS.names[1]);
    };
    gpu.tuner.is_paused.set(paused);
    let mut profile = gpu.profile.edit();
    let mut names = String::new();
    let mut forced = None;
    for method in methods(&profile) {
        forced = forced.or((method.name() == name).then_some(Choice { method, splits }));
        names = names + &method.name() + "\n";
    }
    (profile.forced, profile.binds_exactly) = (forced, binds_exactly);
    names
}
