//! A validated call on arrays, which either backend can run.

use crate::convert::{Exported, checkpoint_of, promise};
use js_sys::{ArrayBuffer, Function, Promise};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use tilemul_arithmetic::product::{Gemm, Precision, Product, arrays::ArrayProduct};
use tilemul_arithmetic::{activation::Activation, elementwise::Elementwise};
use tilemul_core::layout::Layout;
use tilemul_host::array_call::{ArrayCall, Attempt};
use tilemul_host::{HostArray, Pending, ResultArray, Workers, room};
use wasm_bindgen::prelude::*;

pub enum Work {
    Product(Product),
    Sum(Elementwise),
}

impl Work {
    pub fn layout(&self) -> &Layout {
        match self {
            Self::Product(product) => &product.layout,
            Self::Sum(sum) => &sum.layout,
        }
    }
}

pub trait Backend {
    /// The result must not be empty.
    fn stream<'a>(&'a self, work: &'a Work, call: &'a ArrayCall, attempt: &'a Attempt) -> Pending<'a>;
}

#[wasm_bindgen]
pub struct Call {
    #[wasm_bindgen(skip)]
    pub work: Rc<Work>,
    pub(crate) arrays: Rc<ArrayCall>,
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
        Ok(Self::new(Work::Product(product), ArrayCall::new(inputs.into())))
    }

    pub fn add(a: JsValue, b: JsValue) -> Exported<Self> {
        room()?;
        let a = HostArray::new("a", a);
        let b = HostArray::new("b", b);
        let sum = Elementwise::add_arrays(a.length(), b.length())?;
        Ok(Self::new(Work::Sum(sum), ArrayCall::new(vec![Some(a), Some(b)])))
    }

    pub fn interrupt(&self) {
        self.arrays.interrupt();
    }

    /// Counts the values in the result.
    pub fn length(&self) -> usize {
        self.work.layout().outputs()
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
}

impl Call {
    pub(crate) fn new(work: Work, arrays: ArrayCall) -> Self {
        Self { work: Rc::new(work), arrays: Rc::new(arrays) }
    }

    /// Starts before it returns. `checkpoint` takes the fraction done and returns whether to go on. `out` is an array,
    /// or a promise of one. `is_first` says that the program has had no turn since its call.
    pub fn run(
        &self,
        backend: Rc<dyn Backend>,
        threads: usize,
        out: JsValue,
        checkpoint: Function,
        is_first: bool,
    ) -> Promise {
        let work = self.work.clone();
        let arrays = self.arrays.clone();
        let out = if ArrayBuffer::is_view(&out) {
            HostArray::new("out", out).into()
        } else {
            ResultArray::promised(out.unchecked_into())
        };
        let mut running: Pending<JsValue> = Box::pin(async move {
            let workers = Workers::new(threads);
            let attempt = Attempt { out: &out, workers: Some(&workers), checkpoint: &checkpoint_of(checkpoint) };
            if work.layout().outputs() > 0 {
                backend.stream(&work, &arrays, &attempt).await?;
            }
            Ok(JsValue::UNDEFINED)
        });
        self.arrays.is_starting.set(is_first);
        // The executor polls it again at once, and so gives it a true waker.
        let state = running.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        self.arrays.is_starting.set(false);
        promise(if let Poll::Ready(outcome) = state { Box::pin(async { outcome }) } else { running })
    }
}
