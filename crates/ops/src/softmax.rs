//! exp(x) over the row's sum of those.

use crate::rows::{Formula, cpu::reciprocal};
use tilemul_arithmetic::job::Kind;
use tilemul_core::simd::{decay, lanes, load, map, max, scale, splat, sub, sum};
use tilemul_kernel::shaders;

/// Gives the largest value that is not NaN, or `least` if that is larger.
pub fn peak(values: &[f32], least: f32) -> f32 {
    let (quads, rest) = values.as_chunks();
    let peaks = lanes(quads.iter().fold(splat(least), |peak, quad| max(peak, load(quad))));
    peaks.iter().chain(rest).fold(least, |peak, &x| if x > peak { x } else { peak })
}

/// Makes each value exp(value − peak), and gives their sum.
pub fn exponentiate(values: &mut [f32], peak: f32) -> f64 {
    map(values, |x| decay(sub(splat(peak), x)));
    sum(values)
}

pub static SOFTMAX: Formula = Formula {
    name: "softmax",
    shader: &shaders::SOFTMAX,
    passes: &[
        |values, [most, _], row| *most = peak(values, if row.is_start { f32::MIN } else { *most as f32 }).into(),
        |values, [most, total], _| *total += exponentiate(values, *most as f32),
        |values, [_, total], _| scale(values, reciprocal(*total) as f32),
    ],
    shared_as: Some(Kind::Softmax),
};
