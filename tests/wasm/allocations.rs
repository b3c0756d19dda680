//! Memory runs out at each allocation of a random program in turn. A trap would fail the test.

use std::rc::Rc;
use tilemul_arithmetic::elementwise::{Argument, Elementwise};
use tilemul_arithmetic::expression::Function;
use tilemul_arithmetic::product::{Gemm, Product};
use tilemul_core::dtype::Dtype;
use tilemul_core::error::{Code, Result};
use tilemul_core::shape::Shape;
use tilemul_host::shortage::run_out_after;
use tilemul_ops::attention::Attention;
use tilemul_ops::matmul::Matmul;
use tilemul_ops::search::Metric;
use tilemul_ops::softmax::SOFTMAX;
use tilemul_tensors::backend::CpuTensors;
use tilemul_tensors::{Heap, Target, Tensor};
use wasm_bindgen_test::wasm_bindgen_test;

const SIDE: usize = 32;

async fn step(heap: &Rc<Heap>, x: &Tensor, kind: usize) -> Result<Tensor> {
    let (own, inputs) = (x.shape.clone(), [Some(x), Some(x), None]);
    match kind {
        0 => x.map(Rc::new(Matmul::from(Product::new(&own, &own, None, Gemm::default())?.1)), &inputs),
        1 => {
            heap.set_in_scope(true);
            let add = |x: &Tensor| {
                let arguments = [Argument::Tensor(&own), Argument::Number(0.5)];
                x.map(Rc::new(Elementwise::new(Function::Add, &arguments)?.1), &[Some(x)])
            };
            let sum = add(x).and_then(|once| add(&once));
            heap.set_in_scope(false);
            sum
        }
        2 => x.map(Rc::new(SOFTMAX.along(&own, &[], 0.0)?), &inputs[..1]),
        3 => x.transpose(None),
        4 => {
            let table = Tensor::zeros(heap, own, Dtype::Q8_0)?;
            table.write_tensor(0, &x.map(Rc::new(SOFTMAX.along(&x.shape, &[], 0.0)?), &inputs[..1])?)?;
            table.read_bytes()?.await.map(|_| table)
        }
        5 => x.topk(3)?.await.and_then(|_| x.slice(0, None)),
        6 => x.search(x, 3, (Metric::Cosine, false), None, Box::new(|_| Ok(())))?.await.and_then(|_| x.slice(0, None)),
        7 => {
            let heads = x.reshape(Shape::from_sizes("", &[SIDE, 1, SIDE])?)?;
            let (_, attention) = Attention::new([&heads.shape; 3], None, None, true)?;
            x.map(Rc::new(attention), &[Some(&heads), Some(&heads), Some(&heads), None])
        }
        8 => Tensor::concat(&[x; 9], 1)?.crop(&[], &[], &[1, 9]),
        _ => x.variance(Some(&[0]), false, 1.0)?.read(None)?.await.and_then(|_| x.slice(0, None)),
    }
}

async fn program(heap: &Rc<Heap>, kinds: &[usize]) -> Result {
    let mut x = Tensor::zeros(heap, Shape::from_sizes("", &[SIDE, SIDE])?, Dtype::F32)?;
    for &kind in kinds {
        x = step(heap, &x, kind).await?;
    }
    x.read(None)?.await.map(drop)
}

#[wasm_bindgen_test]
async fn memory_that_runs_out_at_any_allocation_is_an_error() {
    crate::start();
    let heap = Heap::new(Box::new(CpuTensors::new(None)), Target::Cpu);
    let mut kinds: Vec<_> = (0..20).map(|step| step % 10).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut kinds);
    let mut failures = 0;
    for allocations in 0.. {
        program(&heap, &[]).await.unwrap();
        run_out_after(Some(allocations));
        let outcome = program(&heap, &kinds).await;
        let has_run_out = run_out_after(None) == 0;
        assert!(outcome.as_ref().err().is_none_or(|error| error.code == Code::OutOfMemory && has_run_out));
        assert_eq!(heap.tensors.get(), 0);
        failures += usize::from(outcome.is_err());
        if !has_run_out {
            break;
        }
    }
    assert!(failures > 200, "{failures}");
}
