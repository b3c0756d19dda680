//! The tuner's exports. All but `force` do nothing on the CPU.

use super::convert::{checkpoint_of, promise};
use super::engine::Engine;
use crate::kernel::method::Choice;
use crate::ops::matmul::cpu::VERSIONS;
use crate::ops::matmul::schedule::methods;
use js_sys::{Function, Promise};
use std::sync::atomic::Ordering::Relaxed;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
impl Engine {
    pub fn tune(&self, checkpoint: Function) -> Promise {
        let gpu = self.gpu.clone();
        promise(Box::pin(async move {
            if let Some(gpu) = gpu {
                gpu.tuner.tune(&checkpoint_of(checkpoint)).await?;
            }
            Ok(JsValue::UNDEFINED)
        }))
    }

    pub fn measurements(&self) -> Vec<f64> {
        self.gpu.as_ref().map(|gpu| gpu.profile.get().measurements()).unwrap_or_default()
    }

    pub fn restore(&self, measurements: &[f64]) {
        self.gpu.iter().for_each(|gpu| gpu.profile.edit().restore(measurements));
    }

    /// Resolves when the tuner has nothing left to learn. Only tests and the benchmark call this.
    #[wasm_bindgen(js_name = tunerIdle)]
    pub fn tuner_idle(&self) -> Promise {
        let idle = self.gpu.as_ref().map(|gpu| gpu.tuner.idle());
        promise(Box::pin(async move {
            if let Some(idle) = idle {
                idle.wait().await?;
            }
            Ok(JsValue::UNDEFINED)
        }))
    }

    /// Makes tests and the benchmark use the named kernel wherever it can run, or the planner's for any other name.
    /// Returns every kernel's name, one a line.
    pub fn force(&self, name: &str, splits: usize, paused: bool, binds_exactly: bool) -> String {
        self.heap.send();
        let Some(gpu) = self.gpu.as_ref() else {
            VERSIONS.uses_second.store(name == VERSIONS.names[1], Relaxed);
            return format!("{}\n{}", VERSIONS.names[0], VERSIONS.names[1]);
        };
        gpu.tuner.is_paused.set(paused);
        let mut profile = gpu.profile.edit();
        let (mut names, mut forced) = (String::new(), None);
        for method in methods(&profile) {
            forced = forced.or((method.name() == name).then_some(Choice { method, splits }));
            names = names + &method.name() + "\n";
        }
        (profile.forced, profile.binds_exactly) = (forced, binds_exactly);
        names
    }
}
