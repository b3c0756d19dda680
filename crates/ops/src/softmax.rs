//! exp(x) over the row's sum of those, and the logarithm of that.

use crate::rows::Formula;
use crate::rows::cpu::{Pass, reciprocal};
use tilemul_arithmetic::job::Kind;
use tilemul_core::memory::LINE;
use tilemul_core::simd::{decay, equal, lanes, load, map, max, scale, select, splat, sub, sum};
use tilemul_kernel::shaders;

/// Gives the largest value, or `least` if that is larger. A NaN may hide others, as relaxed SIMD's maximum allows.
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

const FIND_PEAK: Pass =
    |values, [most, _], row| *most = peak(values, if row.is_start { f32::MIN } else { *most as f32 }).into();

pub static SOFTMAX: Formula = Formula {
    name: "softmax",
    shader: &shaders::SOFTMAX,
    passes: &[
        FIND_PEAK,
        |values, [most, total], _| *total += exponentiate(values, *most as f32),
        |values, [_, total], _| scale(values, reciprocal(*total) as f32),
    ],
    shared_as: Some(Kind::Softmax),
};

pub static LOG_SOFTMAX: Formula = Formula {
    name: "logSoftmax",
    shader: &shaders::LOG_SOFTMAX,
    passes: &[
        FIND_PEAK,
        |values, [most, total], _| {
            for line in values.chunks(LINE) {
                let copy = &mut [0.0; LINE][..line.len()];
                copy.copy_from_slice(line);
                *total += exponentiate(copy, *most as f32);
            }
        },
        |values, [most, total], _| {
            // Only a row that is all −∞ has a total under 1.
            let logarithm = splat(if *total < 1.0 { 0.0 } else { total.ln() as f32 });
            map(values, |x| {
                let exact = sub(sub(x, splat(*most as f32)), logarithm);
                // The difference of two finite values may be past the range of f32.
                let is_minus_infinity = |value| equal(value, splat(f32::NEG_INFINITY));
                select(select(x, splat(f32::MIN), is_minus_infinity(x)), exact, is_minus_infinity(exact))
            });
        },
    ],
    shared_as: Some(Kind::LogSoftmax),
};
