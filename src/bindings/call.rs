//! A validated call on arrays, which may be run on either backend, and again after a failure.

use super::{engine::Engine, gemm, promise};
use crate::core::error::{Result, error};
use crate::host::{HostArray, TimeSlice};
use crate::plan::blocks::{Blocks, Budget};
use crate::plan::{
    choice::choose,
    ranges::{CopyRanges, packed},
    route,
};
use crate::problem::{ArrayMatmul, add_arrays};
use crate::runtime::arrays::{self, Destination};
use js_sys::{Function, Promise};
use std::rc::Rc;
use wasm_bindgen::prelude::*;

/// Copying this many takes a few milliseconds.
const COPY_ELEMENTS: usize = 1 << 20;

#[wasm_bindgen]
pub struct Call(Rc<arrays::Call>);

fn input(name: &'static str, array: JsValue) -> Option<HostArray> {
    (!array.is_undefined()).then(|| HostArray::new(name, array))
}

#[wasm_bindgen]
impl Call {
    /// `sizes` is batch, m, k and n. Without `a` and `b`, the call can only be explained.
    pub fn matmul(
        a: JsValue,
        b: JsValue,
        bias: JsValue,
        sizes: &[f64],
        flags: usize,
        alpha: f32,
        beta: f32,
    ) -> Result<Self> {
        let [batch, m, k, n] = [0, 1, 2, 3].map(|index| sizes[index] as u64);
        let inputs = [input("a", a), input("b", b), input("bias", bias)];
        let [a, b, bias] = inputs.each_ref().map(|array| array.as_ref().map(HostArray::length));
        let problem = ArrayMatmul { batch, m, k, n, gemm: gemm(flags, alpha, beta) }.problem(a, b, bias)?;
        Ok(Self(Rc::new(arrays::Call { problem, inputs })))
    }

    pub fn add(a: JsValue, b: JsValue) -> Result<Self> {
        let (a, b) = (HostArray::new("a", a), HostArray::new("b", b));
        let problem = add_arrays(a.length(), b.length())?;
        Ok(Self(Rc::new(arrays::Call { problem, inputs: [Some(a), Some(b), None] })))
    }

    /// The number of values in the result.
    pub fn length(&self) -> usize {
        self.0.problem.outputs()
    }

    #[wasm_bindgen(js_name = isAlwaysCpu)]
    pub fn is_always_cpu(&self) -> bool {
        route::is_always_cpu(&self.0.problem)
    }

    #[wasm_bindgen(js_name = prefersGpu)]
    pub fn prefers_gpu(&self, router: &Router) -> bool {
        router.0.prefers_gpu(&self.0.problem)
    }

    /// The kernel for the first block.
    pub fn kernel(&self, engine: &Engine) -> String {
        let problem = &self.0.problem;
        let device = engine.gpu().map(|gpu| gpu.info.get());
        let budget = device.map_or_else(|| Budget::cpu(problem), |device| device.streamed_budget(problem));
        let Some(block) = Blocks::new(problem, &budget).iter().next().map(|block| packed(&block.problem)) else {
            return "none".into();
        };
        device.map_or_else(|| crate::cpu::kernel_name(&block).into(), |device| choose(&block, &device).describe(&block))
    }

    /// `checkpoint` takes the fraction done and returns whether to go on.
    pub fn run(&self, engine: &Engine, out: JsValue, checkpoint: Function) -> Promise {
        let (call, gpu, out) = (self.0.clone(), engine.gpu().cloned(), HostArray::new("out", out));
        promise(Box::pin(async move {
            let checkpoint = &|done: f64| match checkpoint.call1(&JsValue::UNDEFINED, &done.into()) {
                Ok(answer) if answer.is_truthy() => Ok(()),
                _ => Err(error!(InvalidArgument, "the call was stopped")),
            };
            let to = Destination { out: &out, checkpoint };
            match gpu {
                Some(gpu) => call.run_on_gpu(&gpu, &gpu.info.get(), &to).await?,
                None => call.run_on_cpu(&to).await?,
            }
            Ok(JsValue::UNDEFINED)
        }))
    }
}

/// Copies one `Float32Array` to another of its length, letting the page run meanwhile.
#[wasm_bindgen(js_name = copyArray)]
pub fn copy_array(from: JsValue, to: JsValue) -> Promise {
    let (from, to) = (HostArray::new("the result", from), HostArray::new("out", to));
    promise(Box::pin(async move {
        let length = from.length() as usize;
        for start in (0..length).step_by(COPY_ELEMENTS) {
            let _slice = TimeSlice::start().await;
            let range = start..length.min(start + COPY_ELEMENTS);
            from.gather_to(&CopyRanges::contiguous(0, length), range.clone(), &to.part(range)?)?;
        }
        Ok(JsValue::UNDEFINED)
    }))
}

/// Resolves once the page has had a turn.
#[wasm_bindgen(js_name = nextTask)]
pub fn next_task() -> Promise {
    promise(Box::pin(async {
        crate::host::next_task().await;
        Ok(JsValue::UNDEFINED)
    }))
}

#[wasm_bindgen]
pub struct Router(pub(super) route::Router);
