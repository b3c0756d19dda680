//! Dense linear algebra in f64, on faer. `src/js/linalg/instance.ts` is the only caller. It has no glue, so that a worker
//! can use the module too, and the exports take and give only numbers.

mod allocator;
mod balance;
mod call;
mod cholesky;
mod condition;
mod eig;
mod eigh;
mod input;
mod inverse_iteration;
mod lu;
mod pca;
mod product;
mod qr;
mod solve;
mod svd;

use call::{Call, Result};
use std::cell::RefCell;

/// These are in the order of `ROUTINES` in `src/js/linalg/instance.ts`.
const ROUTINES: [fn(Call) -> Result; 14] = [
    product::matmul,
    solve::solve,
    svd::lstsq,
    solve::inverse,
    svd::pinv,
    lu::det,
    lu::slogdet,
    cholesky::cholesky,
    lu::lu,
    qr::qr,
    svd::svd,
    eigh::eigh,
    eig::eig,
    pca::pca,
];

thread_local! {
    /// This holds a call's outputs and then its inputs, each row-major.
    static VALUES: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) };
}

/// Makes room for some values, keeps those that were there, and gives their address.
#[unsafe(no_mangle)]
extern "C" fn reserve(count: usize) -> *mut f64 {
    VALUES.with_borrow_mut(|values| {
        if count > values.len() {
            values.reserve_exact(count - values.len());
            values.resize(count, 0.0);
        }
        values.as_mut_ptr()
    })
}

/// Gives 0, or the number of a `Failure`. The first three values are then its details.
#[unsafe(no_mangle)]
extern "C" fn run(routine: usize, outputs: usize, m: usize, n: usize, k: usize, choice: u32, tolerance: f64) -> u32 {
    VALUES.with_borrow_mut(|values| {
        let (outputs, inputs) = values.split_at_mut(outputs);
        let Err(failure) = ROUTINES[routine](Call { m, n, k, choice, tolerance, inputs, outputs }) else { return 0 };
        let (number, details) = failure.encode();
        values[..3].copy_from_slice(&details);
        number
    })
}
