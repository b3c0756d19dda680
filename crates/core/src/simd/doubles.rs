//! Rows of f32 worked on in f64, where no square leaves the range and a large mean loses nothing.

use super::{F64x2, add_doubles, load, mul_doubles, narrow, splat_double, store, sub_doubles, widen};

/// Adds up a term of each value.
#[inline(always)]
fn sum_terms(values: &[f32], term: impl Fn(F64x2) -> F64x2) -> f64 {
    let (quads, rest) = values.as_chunks::<4>();
    let (mut first, mut second) = (splat_double(0.0), splat_double(0.0));
    for quad in quads {
        let [low, high] = widen(load(quad));
        (first, second) = (add_doubles(first, term(low)), add_doubles(second, term(high)));
    }
    let lanes = bytemuck::cast::<F64x2, [f64; 2]>;
    let [low, high] = lanes(add_doubles(first, second));
    rest.iter().fold(low + high, |sum, &value| sum + lanes(term(splat_double(value.into())))[0])
}

pub fn exact_sum(values: &[f32]) -> f64 {
    sum_terms(values, |pair| pair)
}

/// Adds up the squares of the distances from `centre`.
pub fn sum_of_squares(values: &[f32], centre: f64) -> f64 {
    sum_terms(values, |pair| {
        let distance = sub_doubles(pair, splat_double(centre));
        mul_doubles(distance, distance)
    })
}

/// Makes each value (value − centre) · factor.
pub fn rescale(values: &mut [f32], centre: f64, factor: f64) {
    let (quads, rest) = values.as_chunks_mut::<4>();
    let rescaled = |pair| mul_doubles(sub_doubles(pair, splat_double(centre)), splat_double(factor));
    for quad in quads {
        let [low, high] = widen(load(quad));
        store(quad, narrow(rescaled(low), rescaled(high)));
    }
    rest.iter_mut().for_each(|value| *value = ((f64::from(*value) - centre) * factor) as f32);
}
