//! The routines for a square matrix of size n, or for its factors. Right-hand sides have k columns.

use crate::arrays::{answer, by_rows, inputs, locked, take};
use crate::failures::Reported;
use crate::routines::precision;
use std::sync::Mutex;
use tilemul_linalg::failure::Result;
use tilemul_linalg::matrix::Matrix;
use tilemul_linalg::solve::{Determinant, Factors};

/// JavaScript knows the factors by the number beside them.
static FACTORS: Mutex<Option<(f64, Factors)>> = Mutex::new(None);

#[unsafe(no_mangle)]
extern "C" fn solve(n: usize, k: usize) {
    solve_by(n, k, &Factors::general);
}

#[unsafe(no_mangle)]
extern "C" fn solve_positive_definite(n: usize, k: usize, is_single: bool) {
    solve_by(n, k, &|a| Factors::positive_definite(a, precision(is_single)));
}

#[unsafe(no_mangle)]
extern "C" fn solve_triangular(n: usize, k: usize, is_upper: bool) {
    solve_by(n, k, &|a| Factors::triangular(a, is_upper));
}

fn solve_by(n: usize, k: usize, factor: &dyn Fn(Matrix) -> Result<Factors>) {
    answer(&|| {
        let a = take(0, n, n)?;
        let b = take(1, n, k)?;
        Ok(vec![by_rows(factor(a)?.solve(b)?)])
    });
}

#[unsafe(no_mangle)]
extern "C" fn inverse(n: usize) {
    answer(&|| Ok(vec![by_rows(tilemul_linalg::solve::inverse(take(0, n, n)?)?)]));
}

#[unsafe(no_mangle)]
extern "C" fn det(n: usize) {
    answer(&|| Ok(vec![vec![Determinant::of(take(0, n, n)?)?.value()?]]));
}

#[unsafe(no_mangle)]
extern "C" fn slogdet(n: usize) {
    answer(&|| Ok(Determinant::of(take(0, n, n)?).map(|it| vec![vec![it.sign()], vec![it.log()]])?));
}

/// The last output is the determinant, which is infinite if it is out of range, with its sign and its logarithm.
#[unsafe(no_mangle)]
extern "C" fn factor(n: usize, is_definite: bool, is_single: bool) {
    answer(&|| {
        let a = take(0, n, n)?;
        let factors =
            if is_definite { Factors::positive_definite(a, precision(is_single)) } else { Factors::general(a) };
        let factors = factors?;
        let determinant = factors.determinant()?;
        let mut outputs = Vec::from(factors.into_lists());
        outputs.push(vec![determinant.value().unwrap_or(f64::INFINITY), determinant.sign(), determinant.log()]);
        Ok(outputs)
    });
}

/// Takes the first three outputs of `factor` as its inputs, and keeps them for the routines below.
#[unsafe(no_mangle)]
extern "C" fn keep_factors(id: f64) {
    *locked(&FACTORS) = Some((id, Factors::from_lists(std::mem::take(&mut inputs()))));
}

#[unsafe(no_mangle)]
extern "C" fn has_factors(id: f64) {
    answer(&|| Ok(vec![vec![locked(&FACTORS).as_ref().is_some_and(|kept| kept.0 == id).into()]]));
}

fn with_factors<T>(routine: impl FnOnce(&Factors) -> Result<T>) -> std::result::Result<T, Reported> {
    Ok(routine(&locked(&FACTORS).as_ref().expect("factors have been kept").1)?)
}

#[unsafe(no_mangle)]
extern "C" fn solve_factored(n: usize, k: usize) {
    answer(&|| {
        let b = take(0, n, k)?;
        Ok(vec![by_rows(with_factors(|factors| factors.solve(b))?)])
    });
}

#[unsafe(no_mangle)]
extern "C" fn inverse_factored() {
    answer(&|| Ok(vec![by_rows(with_factors(Factors::inverse)?)]));
}
