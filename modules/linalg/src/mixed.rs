//! The steps of work that a GPU shares in. Each such call has an instance to itself, which keeps its state between them.

use crate::arrays::{NARROWED, answer, by_rows, inputs, outputs, take};
use crate::failures::Reported;
use crate::routines::precision;
use std::cell::RefCell;
use tilemul_linalg::failure::Failure;
use tilemul_linalg::mixed::centring::Centring;
use tilemul_linalg::mixed::refinement::Refinement;

thread_local! {
    static REFINEMENT: RefCell<Option<Refinement>> = const { RefCell::new(None) };
    static CENTRING: RefCell<Option<Centring>> = const { RefCell::new(None) };
}

fn with_refinement<T>(step: impl FnOnce(&mut Refinement) -> T) -> T {
    REFINEMENT.with_borrow_mut(|state| step(state.as_mut().expect("the refinement has begun")))
}

fn with_centring<T>(step: impl FnOnce(&mut Centring) -> T) -> T {
    CENTRING.with_borrow_mut(|state| step(state.as_mut().expect("the centring has begun")))
}

/// Lends the first input, and an empty output in f32.
fn narrowing(step: impl FnOnce(&[f64], &mut Vec<f32>) -> Result<(), Failure>) {
    NARROWED.with_borrow_mut(|narrowed| {
        narrowed.clear();
        _ = step(&inputs()[0], narrowed).map_err(Reported::from);
    });
}

/// The inputs are b, and for a definite matrix its diagonal.
#[unsafe(no_mangle)]
extern "C" fn refinement_begin(n: usize, k: usize, is_definite: bool, is_single: bool) {
    let Ok(b) = take(0, n, k) else { return };
    let mut refinement = Refinement::new(&b);
    if is_definite {
        refinement.expect_definite(&inputs()[1], precision(is_single));
    }
    REFINEMENT.set(Some(refinement));
}

#[unsafe(no_mangle)]
extern "C" fn refinement_narrow_rows() {
    narrowing(|rows, narrowed| with_refinement(|it| it.narrow_rows(rows, narrowed)));
}

#[unsafe(no_mangle)]
extern "C" fn refinement_narrow_residuals() {
    narrowing(|_, narrowed| with_refinement(|it| it.narrow_residuals(narrowed)));
}

#[unsafe(no_mangle)]
extern "C" fn refinement_correct(n: usize, width: usize) {
    answer(&|| with_refinement(|it| Ok(vec![it.correct(&take(0, n, width)?).transposed().values])));
}

/// Returns whether the norms have settled.
#[unsafe(no_mangle)]
extern "C" fn refinement_judge_norms(n: usize, width: usize) -> bool {
    take(0, n, width).and_then(|products| Ok(with_refinement(|it| it.judge_norms(&products))?)).unwrap_or(false)
}

#[unsafe(no_mangle)]
extern "C" fn refinement_measure_rows() {
    with_refinement(|it| it.measure_rows(&inputs()[0]));
}

/// Returns whether the output is the solution.
#[unsafe(no_mangle)]
extern "C" fn refinement_judge_rows() -> bool {
    answer(&|| Ok(with_refinement(Refinement::judge_rows)?.into_iter().map(by_rows).collect()));
    !outputs().is_empty()
}

#[unsafe(no_mangle)]
extern "C" fn centring_begin(features: usize, count: usize) {
    CENTRING.set(Some(Centring::new(features, count)));
}

#[unsafe(no_mangle)]
extern "C" fn centring_narrow_rows() {
    narrowing(|rows, narrowed| with_centring(|it| it.narrow_rows(rows, narrowed)));
}

#[unsafe(no_mangle)]
extern "C" fn centring_offset() {
    answer(&|| Ok(vec![with_centring(|it| it.offset())]));
}

#[unsafe(no_mangle)]
extern "C" fn centring_add_scores() {
    with_centring(|it| it.add_scores(&inputs()[0]));
}

#[unsafe(no_mangle)]
extern "C" fn centring_confirm(n: usize) {
    answer(&|| with_centring(|it| Ok(vec![it.confirm(&take(0, n, n)?)?, vec![it.total_variance()], it.mean()])));
}
