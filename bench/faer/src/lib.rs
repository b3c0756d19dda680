//! Each export makes its own matrices, and has the host's clock read around the work alone.

use faer::{Mat, prelude::Solve};

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    safe fn now() -> f64;
}

fn time(n: usize, work: impl Fn(&Mat<f64>) -> Mat<f64>) -> f64 {
    let mut state = 1u64;
    let a = Mat::from_fn(n, n, |_, _| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        state as i64 as f64 / i64::MAX as f64
    });
    let start = now();
    assert!(work(&a)[(0, 0)].is_finite());
    now() - start
}

#[unsafe(no_mangle)]
extern "C" fn matmul(n: usize) -> f64 {
    time(n, |a| a * a)
}

#[unsafe(no_mangle)]
extern "C" fn solve(n: usize) -> f64 {
    time(n, |a| a.partial_piv_lu().solve(a.subcols(0, 1)))
}
