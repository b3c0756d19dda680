//! The crate by itself in a browser, with no TypeScript around it: `wasm-pack test --headless --chrome`.
#![cfg(target_arch = "wasm32")]

mod allocations;
mod history;
mod sizes;

use js_sys::{Float32Array, Promise};
use std::rc::Rc;
use tilemul_arithmetic::elementwise::Elementwise;
use tilemul_arithmetic::product::Gemm;
use tilemul_arithmetic::product::arrays::ArrayProduct;
use tilemul_bindings::{Backend, Work};
use tilemul_core::error::{Code, Result};
use tilemul_cpu::exports::Cpu;
use tilemul_gpu::{Features, Gpu};
use tilemul_host::array_call::{ArrayCall, Attempt};
use tilemul_host::{HostArray, Runtime, set_runtime};
use tilemul_kernel::method::{Choice, Method};
use tilemul_kernel::profile::Kind;
use tilemul_ops::matmul::Matmul;
use tilemul_ops::matmul::schedule::methods;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use wasm_bindgen_test::{wasm_bindgen_test, wasm_bindgen_test_configure};

wasm_bindgen_test_configure!(run_in_browser);

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = ["navigator", "gpu"], js_name = requestAdapter)]
    fn request_adapter() -> Promise;
    type Adapter;
    #[wasm_bindgen(method, js_name = requestDevice)]
    fn request_device(this: &Adapter) -> Promise;
    type RawDevice;
    #[wasm_bindgen(method)]
    fn destroy(this: &RawDevice);
}

#[wasm_bindgen(inline_js = "export const plainRuntime = () => ({
    noteFallback() {}, isPhone: () => false, nextTask: () => new Promise((done) => setTimeout(done)), waitForSlice() {}, endSlice() {},
})")]
extern "C" {
    #[wasm_bindgen(js_name = plainRuntime)]
    fn plain_runtime() -> Runtime;
}

/// The package's own runtime is TypeScript, which these tests do without.
fn start() {
    set_runtime(plain_runtime());
}

async fn open() -> (Rc<Gpu>, RawDevice) {
    start();
    let adapter = JsFuture::from(request_adapter()).await.unwrap();
    assert!(!adapter.is_null(), "no WebGPU adapter. `npm test` writes a webdriver.json that gives Chrome one");
    let device = JsFuture::from(adapter.unchecked_into::<Adapter>().request_device()).await.unwrap();
    let features = Features { kind: Kind::Emulated, tensor_cores: None, integer_dot: false };
    (Gpu::adopt(device.clone(), features, Matmul::benchmark).await.unwrap(), device.unchecked_into())
}

/// Into an array that is first filled with NaN.
async fn run(gpu: Option<&Gpu>, work: Work, a: &[f32], b: &[f32]) -> Result<Vec<f32>> {
    let input = |values: &[f32]| Some(HostArray::new("an input", Float32Array::from(values).into()));
    let out = HostArray::allocate(work.layout().outputs())?.filled(f32::NAN);
    let (call, to) = (
        ArrayCall::new(vec![input(a), input(b)]),
        Attempt { out: &out.clone().into(), workers: None, checkpoint: &|_| Ok(()) },
    );
    gpu.map_or(&Cpu as &dyn Backend, |gpu| gpu).stream(&work, &call, &to).await?;
    Ok(Float32Array::new(out.as_js()).to_vec())
}

fn random(length: usize, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| random.f32() * 2.0 - 1.0).collect()
}

async fn check_product(gpu: Option<&Gpu>, [m, k, n]: [usize; 3]) {
    let (a, b) = (random(m * k, 1), random(k * n, 2));
    let sizes = ArrayProduct { batch: 1, m: m as u64, k: k as u64, n: n as u64, gemm: Gemm::default() };
    let c = run(gpu, Work::Product(sizes.product(None, None, None).unwrap()), &a, &b).await.unwrap();
    let (mut error, mut norm) = (0.0, 0.0);
    for (index, &value) in c.iter().enumerate() {
        let expected: f64 = (0..k).map(|i| f64::from(a[index / n * k + i]) * f64::from(b[i * n + index % n])).sum();
        error += (f64::from(value) - expected).powi(2);
        norm += expected.powi(2);
    }
    assert!((error / norm).sqrt() < 1e-5, "{m} × {k} × {n}");
}

#[wasm_bindgen_test]
async fn both_backends_match_f64() {
    let (gpu, _) = open().await;
    for gpu in [Some(&*gpu), None] {
        for shape in [[33, 17, 65], [1, 300, 70], [70, 300, 1], [3, 3, 3], [20, 4096, 20]] {
            check_product(gpu, shape).await;
        }
        let (a, b) = (random(70_001, 3), random(70_001, 4));
        let sum = run(gpu, Work::Sum(Elementwise::add_arrays(70_001, 70_001).unwrap()), &a, &b).await.unwrap();
        assert!(sum.iter().zip(a.iter().zip(&b)).all(|(sum, (a, b))| sum.to_bits().abs_diff((a + b).to_bits()) <= 1));
    }
}

#[wasm_bindgen_test]
async fn forced_kernels_match_f64() {
    let (gpu, _) = open().await;
    let methods: Vec<_> = methods(&gpu.profile.get()).filter(|&method| method != Method::Mma).collect();
    // The browser suites force them all.
    for method in methods.into_iter().step_by(3) {
        gpu.profile.edit().forced = Some(Choice { method, splits: 2 });
        check_product(Some(&gpu), [if matches!(method, Method::Gemv { .. }) { 3 } else { 33 }, 70, 65]).await;
    }
}

#[wasm_bindgen_test]
async fn a_lost_device_is_an_error() {
    let (gpu, device) = open().await;
    device.destroy();
    assert_eq!(
        run(Some(&gpu), Work::Sum(Elementwise::add_arrays(1, 1).unwrap()), &[1.0], &[2.0]).await.unwrap_err().code,
        Code::DeviceLost
    );
}
