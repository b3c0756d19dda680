//! The routines. `src/js/linalg/plans.ts` has checked their shapes, and knows those of their outputs. The first input is
//! m × n, and right-hand sides have k columns.

use crate::arrays::{INPUTS, OUTPUTS, answer, by_rows, take};
use tilemul_linalg::least_squares::{LeastSquares, least_squares};
use tilemul_linalg::pca::{Components, Pca};
use tilemul_linalg::product::{Stored, add_part};
use tilemul_linalg::solve::Determinant;
use tilemul_linalg::svd::{Svd, Vectors};
use tilemul_linalg::{self as linalg, Precision};

pub fn precision(is_single: bool) -> Precision {
    if is_single { Precision::Single } else { Precision::Double }
}

/// JavaScript passes NaN for an option that was not given.
fn optional(value: f64) -> Option<f64> {
    (!value.is_nan()).then_some(value)
}

/// Here the result is m × n, and each sum has k terms. A part that `accumulates` adds to the last one's result.
#[unsafe(no_mangle)]
extern "C" fn matmul(m: usize, n: usize, k: usize, turns_a: bool, turns_b: bool, is_thin: bool, accumulates: bool) {
    OUTPUTS.with_borrow_mut(|outputs| {
        outputs.resize(1, Vec::new());
        if !accumulates {
            outputs[0].clear();
            outputs[0].resize(m * n, 0.0);
        }
        INPUTS.with_borrow(|[a, b]| {
            let a = Stored { values: a, is_transposed: turns_a };
            add_part(&mut outputs[0], [m, n, k], a, Stored { values: b, is_transposed: turns_b }, is_thin);
        });
    });
}

#[unsafe(no_mangle)]
extern "C" fn solve(n: usize, k: usize) {
    answer(&|| Ok(vec![by_rows(linalg::solve::solve(take(0, n, n)?, take(1, n, k)?)?)]));
}

#[unsafe(no_mangle)]
extern "C" fn solve_positive_definite(n: usize, k: usize, is_single: bool) {
    let solve = linalg::solve::solve_positive_definite;
    answer(&|| Ok(vec![by_rows(solve(take(0, n, n)?, take(1, n, k)?, precision(is_single))?)]));
}

#[unsafe(no_mangle)]
extern "C" fn solve_triangular(n: usize, k: usize, is_upper: bool) {
    answer(&|| Ok(vec![by_rows(linalg::solve::solve_triangular(take(0, n, n)?, take(1, n, k)?, is_upper)?)]));
}

#[unsafe(no_mangle)]
extern "C" fn lstsq(m: usize, n: usize, k: usize, rcond: f64) {
    answer(&|| {
        let LeastSquares { x, rank } = least_squares(take(0, m, n)?, Some(take(1, m, k)?), optional(rcond))?;
        Ok(vec![by_rows(x), vec![rank as f64]])
    });
}

#[unsafe(no_mangle)]
extern "C" fn pinv(m: usize, n: usize, rcond: f64) {
    answer(&|| Ok(vec![by_rows(least_squares(take(0, m, n)?, None, optional(rcond))?.x)]));
}

#[unsafe(no_mangle)]
extern "C" fn inverse(n: usize) {
    answer(&|| Ok(vec![by_rows(linalg::solve::inverse(take(0, n, n)?)?)]));
}

#[unsafe(no_mangle)]
extern "C" fn det(n: usize) {
    answer(&|| Ok(vec![vec![Determinant::of(take(0, n, n)?)?.value()?]]));
}

#[unsafe(no_mangle)]
extern "C" fn slogdet(n: usize) {
    answer(&|| Ok(Determinant::of(take(0, n, n)?).map(|it| vec![vec![it.sign()], vec![it.log()]])?));
}

#[unsafe(no_mangle)]
extern "C" fn cholesky(n: usize, is_single: bool) {
    answer(&|| Ok(vec![by_rows(linalg::cholesky::cholesky(take(0, n, n)?, precision(is_single))?)]));
}

#[unsafe(no_mangle)]
extern "C" fn lu(m: usize, n: usize) {
    answer(&|| {
        let lu = linalg::lu::lu(take(0, m, n)?)?;
        Ok(vec![by_rows(lu.l), by_rows(lu.u), lu.permutation.iter().map(|&row| row as f64).collect()])
    });
}

#[unsafe(no_mangle)]
extern "C" fn qr(m: usize, n: usize, cols_of_q: usize) {
    answer(&|| Ok(linalg::qr::qr(take(0, m, n)?, cols_of_q).map(|qr| vec![by_rows(qr.q), by_rows(qr.r)])?));
}

#[unsafe(no_mangle)]
extern "C" fn svd(m: usize, n: usize, is_full: bool) {
    answer(&|| {
        let Svd { u, s, v } = linalg::svd::svd(take(0, m, n)?, if is_full { Vectors::Full } else { Vectors::Thin })?;
        Ok(vec![by_rows(u), s, v.values])
    });
}

#[unsafe(no_mangle)]
extern "C" fn singular_values(m: usize, n: usize) {
    answer(&|| Ok(vec![linalg::svd::svd(take(0, m, n)?, Vectors::None)?.s]));
}

#[unsafe(no_mangle)]
extern "C" fn eigh(n: usize, is_single: bool) {
    answer(&|| {
        let eigh = linalg::eigh::eigh(take(0, n, n)?, precision(is_single))?;
        Ok(vec![eigh.values, by_rows(eigh.vectors)])
    });
}

#[unsafe(no_mangle)]
extern "C" fn eig(n: usize) {
    answer(&|| {
        let eig = linalg::eig::eig(take(0, n, n)?)?;
        let mut outputs = vec![eig.re.clone(), eig.im.clone()];
        outputs.extend(eig.into_complex_vectors().map(by_rows));
        Ok(outputs)
    });
}

#[unsafe(no_mangle)]
extern "C" fn pca(m: usize, n: usize, count: usize) {
    answer(&|| {
        let Pca { components, mean, scores } = linalg::pca::pca(take(0, m, n)?, count)?;
        let Components { directions, variances, total_variance } = components;
        Ok(vec![directions.values, variances, vec![total_variance], mean, by_rows(scores)])
    });
}

#[unsafe(no_mangle)]
extern "C" fn principal_directions(n: usize) {
    answer(&|| Ok(vec![linalg::pca::directions_of(take(0, n, n)?)?.values]));
}
