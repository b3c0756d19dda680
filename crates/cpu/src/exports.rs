//! What JavaScript calls to route a call on arrays, and to run it on the CPU.

use crate::stream::{stream, threads_for_arrays};
use js_sys::{Function, Promise};
use std::rc::Rc;
use tilemul_arithmetic::elementwise::cpu as elementwise;
use tilemul_arithmetic::product::cpu::{ProductKernel, partition};
use tilemul_bindings::{Backend, Call, Work, probes::time_probes};
use tilemul_host::Pending;
use tilemul_host::array_call::{ArrayCall, Attempt};
use tilemul_rules::routing::{self, CPU_PROBES, Router};
use wasm_bindgen::prelude::*;

pub struct Cpu;

impl Backend for Cpu {
    fn stream<'a>(&'a self, work: &'a Work, call: &'a ArrayCall, attempt: &'a Attempt) -> Pending<'a> {
        let threads = threads_for_arrays(attempt.workers);
        let (parts, cost) = match work {
            Work::Product(product) => (partition::cut(product, threads), partition::cost(&product.layout)),
            Work::Sum(sum) => (elementwise::parts(sum, threads), elementwise::cost(&sum.layout, &sum.expression)),
        };
        Box::pin(stream(parts, cost, call, attempt))
    }
}

#[wasm_bindgen(js_name = runOnCpu)]
pub fn run_on_cpu(call: &Call, threads: usize, out: JsValue, checkpoint: Function, is_first: bool) -> Promise {
    call.run(Rc::new(Cpu), threads, out, checkpoint, is_first)
}

#[wasm_bindgen(js_name = cpuKernel)]
pub fn cpu_kernel(call: &Call) -> String {
    match &*call.work {
        Work::Product(product) => ProductKernel::of(product).name().into(),
        Work::Sum(_) => "elementwise".into(),
    }
}

#[wasm_bindgen(js_name = timeCpu, unchecked_return_type = "Promise<Float64Array>")]
pub fn time_cpu() -> Promise {
    time_probes(Rc::new(Cpu), CPU_PROBES)
}

#[wasm_bindgen(js_name = isAlwaysCpu)]
pub fn is_always_cpu(call: &Call) -> bool {
    routing::is_always_cpu(call.work.layout())
}

/// Gives the multiply-adds for which a timing of the backends might find a better place.
#[wasm_bindgen(js_name = workInDoubt)]
pub fn work_in_doubt(call: &Call) -> f64 {
    let layout = call.work.layout();
    if routing::is_clearly_large(layout) { 0.0 } else { layout.multiply_adds() as f64 }
}

/// `times` are those of the CPU's probes and then the GPU's, or none before they are known.
#[wasm_bindgen(js_name = prefersGpu)]
pub fn prefers_gpu(call: &Call, times: &[f64], threads: usize) -> bool {
    let layout = call.work.layout();
    (times.is_empty() && routing::is_clearly_large(layout)) || router(times).prefers_gpu(layout, threads)
}

#[wasm_bindgen(js_name = gpuMilliseconds)]
pub fn gpu_milliseconds(call: &Call, times: &[f64]) -> f64 {
    router(times).gpu.estimate(call.work.layout())
}

fn router(times: &[f64]) -> Router {
    match *times.as_chunks().0 {
        [cpu, gpu] => Router::fit(cpu, gpu),
        _ => Router::TYPICAL,
    }
}
