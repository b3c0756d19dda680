//! A validated call on arrays, which may be run on either backend, and again after a failure.

use super::convert::{checkpoint_of, promise};
use super::engine::Engine;
use crate::backend::array_call::{ArrayCall, Attempt};
use crate::backend::gpu::first_shader;
use crate::backend::interface::Pending;
use crate::core::error::Result;
use crate::core::ranges::CopyRanges;
use crate::host::{HostArray, ResultArray, TimeSlice, Workers, property, room};
use crate::ops::activation::Activation;
use crate::ops::elementwise::Elementwise;
use crate::ops::matmul::{Gemm, Precision, arrays::ArrayMatmul};
use crate::runtime::routing;
use js_sys::{Function, Promise};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use wasm_bindgen::prelude::*;

/// Copying this many takes a few milliseconds.
const COPY_ELEMENTS: usize = 1 << 20;

#[wasm_bindgen]
pub struct Call(Rc<ArrayCall>);

#[wasm_bindgen]
impl Call {
    /// `sizes` is batch, m, k and n. A call that is only explained needs no more of an array than its `length`.
    #[expect(clippy::too_many_arguments, reason = "the options of a product, as for tensors")]
    pub fn matmul(
        a: JsValue,
        b: JsValue,
        bias: JsValue,
        sizes: &[f64],
        transpose_a: bool,
        transpose_b: bool,
        alpha: f32,
        beta: f32,
        activation: Activation,
        precision: Precision,
    ) -> Result<Self> {
        room()?;
        let [batch, m, k, n] = [0, 1, 2, 3].map(|index| sizes[index] as u64);
        let inputs = [("a", a), ("b", b), ("bias", bias)].map(|(name, array)| HostArray::optional(name, array));
        let [a, b, bias] = inputs.each_ref().map(|array| array.as_ref().map(HostArray::length));
        let gemm = Gemm { transpose_a, transpose_b, alpha, beta, activation, precision };
        let operation = ArrayMatmul { batch, m, k, n, gemm }.product(a, b, bias)?;
        Ok(Self(Rc::new(ArrayCall::new(Box::new(operation), inputs.into()))))
    }

    pub fn add(a: JsValue, b: JsValue) -> Result<Self> {
        room()?;
        let (a, b) = (HostArray::new("a", a), HostArray::new("b", b));
        let operation = Elementwise::add_arrays(a.length(), b.length())?;
        Ok(Self(Rc::new(ArrayCall::new(Box::new(operation), vec![Some(a), Some(b)]))))
    }

    #[wasm_bindgen(js_name = firstShader, unchecked_return_type = "(GPUShaderModuleDescriptor & GPUBindGroupLayoutDescriptor) | undefined")]
    pub fn first_shader(&self) -> JsValue {
        first_shader(&*self.0.operation).unwrap_or_default()
    }

    pub fn interrupt(&self) {
        self.0.interrupt();
    }

    /// Counts the values in the result.
    pub fn length(&self) -> usize {
        self.0.operation.layout().outputs()
    }

    #[wasm_bindgen(js_name = isAlwaysCpu)]
    pub fn is_always_cpu(&self) -> bool {
        routing::is_always_cpu(self.0.operation.layout())
    }

    #[wasm_bindgen(js_name = isBrief)]
    pub fn is_brief(&self) -> bool {
        routing::is_brief(self.0.operation.layout())
    }

    #[wasm_bindgen(js_name = isClearlyLarge)]
    pub fn is_clearly_large(&self) -> bool {
        routing::is_clearly_large(self.0.operation.layout())
    }

    #[wasm_bindgen(js_name = multiplyAdds)]
    pub fn multiply_adds(&self) -> f64 {
        self.0.operation.layout().multiply_adds() as f64
    }

    #[wasm_bindgen(js_name = prefersGpu)]
    pub fn prefers_gpu(&self, router: &[f64], threads: usize) -> bool {
        bytemuck::cast_slice::<_, routing::Router>(router)[0].prefers_gpu(self.0.operation.layout(), threads)
    }

    /// Names the kernel for the first part.
    pub fn kernel(&self, engine: &Engine) -> String {
        engine.for_arrays().kernel_name(&*self.0.operation)
    }

    /// Counts the elements at the start of an input that `run` has read already.
    pub fn taken(&self, input: usize) -> usize {
        self.0.inputs[input].as_ref().map_or(0, |input| input.taken.get())
    }

    /// Takes a copy of the end of an input, which has all that is not `taken`.
    #[wasm_bindgen(js_name = keepRest)]
    pub fn keep_rest(&self, input: usize, copy: JsValue) {
        self.0.inputs[input].iter().for_each(|input| input.keep_rest(HostArray::new("a copy", copy.clone())));
    }

    #[wasm_bindgen(js_name = isReadLate)]
    pub fn is_read_late(&self, input: usize) -> bool {
        self.0.inputs[input].as_ref().is_some_and(|input| input.is_read_late.get())
    }

    /// Starts before it returns. `checkpoint` takes the fraction done and returns whether to go on. `out` is an array,
    /// or a promise of one. `is_first` says that the program has had no turn since its call.
    pub fn run(
        &self,
        engine: &Engine,
        workers: Workers,
        out: JsValue,
        checkpoint: Function,
        is_first: bool,
    ) -> Promise {
        let (call, backend) = (self.0.clone(), engine.for_arrays());
        let out = if property(&out, "then").is_undefined() {
            HostArray::new("out", out).into()
        } else {
            ResultArray::promised(out.unchecked_into())
        };
        let mut work: Pending<JsValue> = Box::pin(async move {
            backend
                .stream(&call, &Attempt { out: &out, workers: Some(&workers), checkpoint: &checkpoint_of(checkpoint) })
                .await?;
            Ok(JsValue::UNDEFINED)
        });
        self.0.is_starting.set(is_first);
        // The executor polls it again at once, and so gives it a true waker.
        let state = work.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        self.0.is_starting.set(false);
        promise(if let Poll::Ready(outcome) = state { Box::pin(async { outcome }) } else { work })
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
            from.gather_to(&CopyRanges::contiguous(0, length), range.clone(), &to.subarray(range)?)?;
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
