//! The tuner's exports. All but `force` do nothing on the CPU.

use super::convert::{checkpoint_of, promise};
use super::engine::Engine;
use crate::kernel::method::Choice;
use crate::ops::matmul::cpu::{IS_WIDE, TILED_NAMES};
use crate::ops::matmul::schedule::methods;
use js_sys::{Function, Promise};
use std::sync::atomic::Ordering::Relaxed;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
impl Engine {
    pub fn tune(&self, checkpoint: Function) -> Promise {
        let gpu = self.gpu().cloned();
        promise(Box::pin(async move {
            if let Some(gpu) = gpu {
                gpu.tune(&checkpoint_of(checkpoint)).await?;
            }
            Ok(JsValue::UNDEFINED)
        }))
    }

    pub fn measurements(&self) -> Vec<f64> {
        self.gpu().map(|gpu| gpu.measurements()).unwrap_or_default()
    }

    pub fn restore(&self, measurements: &[f64]) {
        self.gpu().iter().for_each(|gpu| gpu.restore(measurements));
    }

    /// For tests and the benchmark: resolves when the tuner has nothing left to learn.
    #[wasm_bindgen(js_name = tunerIdle)]
    pub fn tuner_idle(&self) -> Promise {
        let idle = self.gpu().map(|gpu| gpu.tuner_idle());
        promise(Box::pin(async move {
            if let Some(idle) = idle {
                idle.wait().await?;
            }
            Ok(JsValue::UNDEFINED)
        }))
    }

    /// For tests and the benchmark: uses the named kernel wherever it can run, or the planner's for any other name.
    /// Returns every kernel's name, one a line.
    pub fn force(&self, name: &str, splits: usize, paused: bool) -> String {
        let Some(gpu) = self.gpu() else {
            IS_WIDE.store(name == TILED_NAMES[1], Relaxed);
            return format!("{}\n{}", TILED_NAMES[0], TILED_NAMES[1]);
        };
        gpu.tuner.paused.set(paused);
        let mut profile = gpu.profile.borrow_mut();
        let (mut names, mut forced) = (String::new(), None);
        for method in methods(&profile) {
            forced = forced.or((method.name() == name).then_some(Choice { method, splits }));
            names = names + &method.name() + "\n";
        }
        profile.forced = forced;
        names
    }
}
