//! A validated call on arrays, which may be run on either backend, and again after a failure.

use crate::convert::{Exported, checkpoint_of, promise};
use crate::{engine::Engine, stream::stream};
use js_sys::{Function, Promise};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use tilemul_arithmetic::product::{Gemm, Precision, arrays::ArrayProduct};
use tilemul_arithmetic::{activation::Activation, elementwise::Elementwise};
use tilemul_gpu::first_shader;
use tilemul_host::array_call::{ArrayCall, Attempt};
use tilemul_host::{HostArray, Pending, ResultArray, Workers, property, room};
use tilemul_ops::{matmul::Matmul, operation::Divisible};
use tilemul_rules::routing;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub struct Call {
    operation: Rc<dyn Divisible>,
    arrays: Rc<ArrayCall>,
}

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
    ) -> Exported<Self> {
        room()?;
        let [batch, m, k, n] = [0, 1, 2, 3].map(|index| sizes[index] as u64);
        let inputs = [("a", a), ("b", b), ("bias", bias)].map(|(name, array)| HostArray::optional(name, array));
        let [a, b, bias] = inputs.each_ref().map(|array| array.as_ref().map(HostArray::length));
        let gemm = Gemm { transpose_a, transpose_b, alpha, beta, activation, precision };
        let product = ArrayProduct { batch, m, k, n, gemm }.product(a, b, bias)?;
        Ok(Self { operation: Rc::new(Matmul::from(product)), arrays: Rc::new(ArrayCall::new(inputs.into())) })
    }

    pub fn add(a: JsValue, b: JsValue) -> Exported<Self> {
        room()?;
        let a = HostArray::new("a", a);
        let b = HostArray::new("b", b);
        let operation = Elementwise::add_arrays(a.length(), b.length())?;
        Ok(Self { operation: Rc::new(operation), arrays: Rc::new(ArrayCall::new(vec![Some(a), Some(b)])) })
    }

    #[wasm_bindgen(js_name = firstShader, unchecked_return_type = "(GPUShaderModuleDescriptor & GPUBindGroupLayoutDescriptor) | undefined")]
    pub fn first_shader(&self) -> JsValue {
        first_shader(&*self.operation).unwrap_or_default()
    }

    pub fn interrupt(&self) {
        self.arrays.interrupt();
    }

    /// Counts the values in the result.
    pub fn length(&self) -> usize {
        self.operation.layout().outputs()
    }

    #[wasm_bindgen(js_name = isAlwaysCpu)]
    pub fn is_always_cpu(&self) -> bool {
        routing::is_always_cpu(self.operation.layout())
    }

    #[wasm_bindgen(js_name = isBrief)]
    pub fn is_brief(&self) -> bool {
        routing::is_brief(self.operation.layout())
    }

    #[wasm_bindgen(js_name = isClearlyLarge)]
    pub fn is_clearly_large(&self) -> bool {
        routing::is_clearly_large(self.operation.layout())
    }

    #[wasm_bindgen(js_name = multiplyAdds)]
    pub fn multiply_adds(&self) -> f64 {
        self.operation.layout().multiply_adds() as f64
    }

    #[wasm_bindgen(js_name = prefersGpu)]
    pub fn prefers_gpu(&self, router: &[f64], threads: usize) -> bool {
        bytemuck::cast_slice::<_, routing::Router>(router)[0].prefers_gpu(self.operation.layout(), threads)
    }

    /// Names the kernel for the first part.
    pub fn kernel(&self, engine: &Engine) -> String {
        match &engine.gpu {
            _ if self.length() == 0 => "none".into(),
            Some(gpu) => gpu.kernel_name(&*self.operation),
            None => self.operation.kernel_name(None),
        }
    }

    /// Counts the elements at the start of an input that `run` has read already.
    pub fn taken(&self, input: usize) -> usize {
        self.arrays.inputs[input].as_ref().map_or(0, |input| input.taken.get())
    }

    /// Takes a copy of the end of an input, which has all that is not `taken`.
    #[wasm_bindgen(js_name = keepRest)]
    pub fn keep_rest(&self, input: usize, copy: JsValue) {
        self.arrays.inputs[input].iter().for_each(|input| input.keep_rest(HostArray::new("a copy", copy.clone())));
    }

    #[wasm_bindgen(js_name = isReadLate)]
    pub fn is_read_late(&self, input: usize) -> bool {
        self.arrays.inputs[input].as_ref().is_some_and(|input| input.is_read_late.get())
    }

    /// Starts before it returns. `checkpoint` takes the fraction done and returns whether to go on. `out` is an array,
    /// or a promise of one. `is_first` says that the program has had no turn since its call.
    pub fn run(&self, engine: &Engine, threads: usize, out: JsValue, checkpoint: Function, is_first: bool) -> Promise {
        let operation = self.operation.clone();
        let arrays = self.arrays.clone();
        let gpu = engine.gpu.clone();
        let out = if property(&out, "then").is_undefined() {
            HostArray::new("out", out).into()
        } else {
            ResultArray::promised(out.unchecked_into())
        };
        let mut work: Pending<JsValue> = Box::pin(async move {
            let workers = Workers::new(threads);
            let attempt = Attempt { out: &out, workers: Some(&workers), checkpoint: &checkpoint_of(checkpoint) };
            stream(gpu.as_deref(), &*operation, &arrays, &attempt).await?;
            Ok(JsValue::UNDEFINED)
        });
        self.arrays.is_starting.set(is_first);
        // The executor polls it again at once, and so gives it a true waker.
        let state = work.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        self.arrays.is_starting.set(false);
        promise(if let Poll::Ready(outcome) = state { Box::pin(async { outcome }) } else { work })
    }
}
