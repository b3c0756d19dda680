//! The routines. `src/js/linalg/rules.ts` has checked their shapes, and knows those of their outputs. The first input is
//! m × n, and right-hand sides have k columns.

use crate::arrays::{answer, by_rows, in_hand, inputs, outputs, take, take_transposed};
use crate::failures::{Reported, in_input, progress};
use tilemul_linalg::eigh::{Mass, Wanted};
use tilemul_linalg::failure::Failure;
use tilemul_linalg::least_squares::{LeastSquares, least_squares, residual_norms};
use tilemul_linalg::matrix::Matrix;
use tilemul_linalg::pca::{Components, Pca};
use tilemul_linalg::product::{Stored, add_part, product};
use tilemul_linalg::svd::{Svd, Vectors};
use tilemul_linalg::{self as linalg, Precision, Report};

const REPORT: Report = &|done| progress(done);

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
    let mut outputs = outputs();
    match &mut outputs[..] {
        _ if accumulates => {}
        // Allocating takes longer than a small product does. Other results are new, so that threads share their zeroing.
        [sums] if sums.len() == m * n && is_thin => sums.fill(0.0),
        _ => {
            outputs.clear();
            outputs.push(Matrix::zeros(n, m).values);
        }
    }
    let [a, b, _] = &*inputs();
    let a = Stored { values: a, is_transposed: turns_a };
    add_part(&mut outputs[0], [m, n, k], a, Stored { values: b, is_transposed: turns_b }, is_thin);
}

#[unsafe(no_mangle)]
extern "C" fn batch_matmul(m: usize, n: usize, k: usize, turns_a: bool, turns_b: bool, is_thin: bool) {
    answer(&|| {
        let mut sums = vec![0.0; m * n];
        let [a, b, _] = &*inputs();
        let a = Stored { values: in_hand(a, m * k), is_transposed: turns_a };
        add_part(&mut sums, [m, n, k], a, Stored { values: in_hand(b, k * n), is_transposed: turns_b }, is_thin);
        Ok(vec![sums])
    });
}

#[unsafe(no_mangle)]
extern "C" fn lstsq(m: usize, n: usize, k: usize, rcond: f64) {
    answer(&|| {
        let a = take(0, m, n)?;
        let b = take(1, m, k)?;
        let LeastSquares { x, rank } = least_squares(a.clone(), Some(b.clone()), optional(rcond))?;
        let residuals = residual_norms(a, &x, b)?;
        Ok(vec![by_rows(x), vec![rank as f64], residuals])
    });
}

#[unsafe(no_mangle)]
extern "C" fn rank(m: usize, n: usize, rcond: f64) {
    answer(&|| Ok(vec![vec![linalg::least_squares::rank(take(0, m, n)?, optional(rcond))? as f64]]));
}

#[unsafe(no_mangle)]
extern "C" fn expm(n: usize) {
    answer(&|| Ok(vec![by_rows(linalg::expm::expm(take(0, n, n)?)?)]));
}

#[unsafe(no_mangle)]
extern "C" fn pinv(m: usize, n: usize, rcond: f64) {
    answer(&|| Ok(vec![by_rows(least_squares(take(0, m, n)?, None, optional(rcond))?.x)]));
}

#[unsafe(no_mangle)]
extern "C" fn cholesky(n: usize, is_single: bool) {
    // The input as it lies is the transpose, and so is the upper factor.
    let lower = |a| linalg::cholesky::cholesky(a, precision(is_single)).map_err(Failure::transposed);
    answer(&|| Ok(vec![lower(take_transposed(0, n, n)?)?.values]));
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
extern "C" fn largest_svd(m: usize, n: usize, count: usize, has_vectors: bool) {
    answer(&|| {
        let vectors = if has_vectors { Vectors::Thin } else { Vectors::None };
        let Svd { u, s, v } = linalg::svd::largest_of(take_transposed(0, m, n)?, count, vectors, REPORT)?.transposed();
        Ok(if has_vectors { vec![by_rows(u), s, v.values] } else { vec![s] })
    });
}

/// If it `has_b`, that is the second input.
#[unsafe(no_mangle)]
extern "C" fn eigh(n: usize, count: usize, is_largest: bool, is_single: bool, has_b: bool, is_b_single: bool) {
    answer(&|| {
        let wanted = Wanted { count, is_largest, report: REPORT };
        // A symmetric matrix needs no transposing, though the entries of one that is not then change places.
        let a = take_transposed(0, n, n)?;
        let eigh = if has_b {
            let mass = Mass::of(take(1, n, n)?, precision(is_b_single));
            mass.map_err(Reported::from).inspect_err(|_| in_input(1))?.eigh(a, precision(is_single), wanted)
        } else {
            linalg::eigh::eigh(a, precision(is_single), wanted)
        };
        let eigh = eigh.map_err(Failure::transposed)?;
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
        let Pca { components, mean, scores } = linalg::pca::pca(take(0, m, n)?, count, REPORT)?;
        let Components { directions, variances, total_variance } = components;
        Ok(vec![directions.values, variances, vec![total_variance], mean, by_rows(scores)])
    });
}

#[unsafe(no_mangle)]
extern "C" fn summarise(m: usize, n: usize, centres: bool) {
    answer(&|| {
        let (summary, mean) = linalg::pca::summarise(take(0, m, n)?, centres);
        Ok(vec![by_rows(summary), mean])
    });
}

#[unsafe(no_mangle)]
extern "C" fn pca_of_summaries(m: usize, n: usize, samples: usize, count: usize) {
    answer(&|| {
        let found = Components::of_summaries(take(0, m, n)?, samples, count, REPORT)?;
        Ok(vec![found.directions.values, found.variances, vec![found.total_variance]])
    });
}

/// The second input is the mean, followed by the components.
#[unsafe(no_mangle)]
extern "C" fn scores(m: usize, n: usize, count: usize) {
    answer(&|| {
        let model = take_transposed(1, count + 1, n)?;
        let mut samples = take_transposed(0, m, n)?;
        samples
            .values
            .chunks_mut(n)
            .for_each(|sample| sample.iter_mut().zip(model.col(0)).for_each(|(value, mean)| *value -= mean));
        Ok(vec![product(model.view().get(.., 1..).transpose(), samples.view()).values])
    });
}

#[unsafe(no_mangle)]
extern "C" fn principal_directions(n: usize) {
    answer(&|| Ok(vec![linalg::pca::directions_of(take(0, n, n)?)?.values]));
}
