//! A call on the largest matrix fits wasm's 4 GiB, which is eight of those. A fit may have a sixteenth as many sides.

use crate::matrices::{build, in_units, uniform, units};
use fastrand::Rng;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use tilemul_linalg::Precision::Double;
use tilemul_linalg::least_squares::{least_squares, residual_norms};
use tilemul_linalg::matrix::Matrix;
use tilemul_linalg::svd::{Vectors, svd};
use tilemul_linalg::{eig, expm, lu, pca, qr, solve};

/// This leaves a matrix's room for gaps in the heap.
const MOST_MATRICES: f64 = 7.0;

thread_local! {
    /// These are this thread's bytes now, and the most that there have been.
    static BYTES: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Counted;

#[global_allocator]
static ALLOCATOR: Counted = Counted;

fn count(change: isize) {
    BYTES.with(|bytes| bytes.update(|(now, most)| (now + change, most.max(now + change))));
}

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counted {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        unsafe { System.dealloc(address, layout) }
    }
}

type Routine = (&'static str, fn(Matrix) -> bool);

const OF_ANY: &[Routine] = &[
    ("svd", |a| svd(a, Vectors::Thin).is_ok()),
    ("qr", |a| qr::qr(a.clone(), a.rows.min(a.cols)).is_ok()),
    ("lu", |a| lu::lu(a).is_ok()),
    ("pinv", |a| least_squares(a, None, None).is_ok()),
    ("lstsq", |a| {
        let b = Matrix::zeros(a.rows, a.rows.min(a.cols).div_ceil(16));
        least_squares(a.clone(), Some(b.clone()), None).and_then(|fit| residual_norms(a, &fit.x, b)).is_ok()
    }),
    ("pca", |a| {
        let count = a.rows.min(a.cols);
        pca::pca(a, count, &|_| {}).is_ok()
    }),
];

const OF_SQUARE: &[Routine] = &[
    ("eig", |a| eig::eig(a).map(eig::Eig::into_complex_vectors).is_ok()),
    ("eigh", |mut a| {
        (0..a.cols).for_each(|col| (0..col).for_each(|row| a[(row, col)] = a[(col, row)]));
        crate::eigh(a, Double).is_ok()
    }),
    ("expm", |mut a| {
        a.values.iter_mut().for_each(|value| *value = value.clamp(-1.0, 1.0));
        expm::expm(a).is_ok()
    }),
    ("solve", |mut a| {
        a[(0, 0)] *= 2.0;
        solve::solve(a.clone(), a).is_ok()
    }),
];

#[test]
fn no_routine_holds_more_than_seven_matrices() {
    let mut random = Rng::with_seed(1);
    // The product's own buffers are made at the first call, and their size is fixed.
    svd(uniform(&mut random, 99, 99), Vectors::Thin).expect("it has an SVD");
    for (m, n) in [(400, 400), (4, 20_000), (20_000, 4)] {
        let plain = uniform(&mut random, m, n);
        let deficient = build(m, n, |row, col| plain[(row, col.max(1))]);
        let mixed = in_units(&deficient, &units(&mut random, m, 30), &units(&mut random, n, 30));
        for (name, routine) in OF_ANY.iter().chain(OF_SQUARE.iter().filter(|_| m == n)) {
            for (kind, a) in [("plain", &plain), ("mixed", &mixed)] {
                BYTES.set((0, 0));
                assert!(routine(a.clone()));
                let matrices = BYTES.get().1 as f64 / (8 * m * n) as f64;
                assert!(matrices <= MOST_MATRICES, "{name} of a {kind} {m} × {n} holds {matrices}");
            }
        }
    }
}
