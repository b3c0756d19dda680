//! Scaling, bias and activation over finished sums.

use super::memory::{LINE, Source};
use super::simd::axpy;
use crate::problem::{Activation, BIAS, C, Epilogue, Problem};
use libm::{erfcf, expf, tanhf};

fn sigmoid(x: f32) -> f32 {
    let small = expf(-x.abs());
    (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
}

/// −∞ times a closed gate is 0, not NaN.
fn gate(x: f32, opening: f32) -> f32 {
    if opening == 0.0 { 0.0 } else { x * opening }
}

fn activate(activation: Activation, x: f32) -> f32 {
    match activation {
        Activation::Relu if x < 0.0 => 0.0,
        Activation::None | Activation::Relu => x,
        Activation::Gelu => gate(x, 0.5 * erfcf(-x * std::f32::consts::FRAC_1_SQRT_2)),
        Activation::Silu => gate(x, sigmoid(x)),
        Activation::Sigmoid => sigmoid(x),
        Activation::Tanh => tanhf(x),
    }
}

pub fn apply(problem: &Problem, epilogue: Epilogue, bias: Source, c: &mut [f32]) {
    let Epilogue { alpha, beta, activation, .. } = epilogue;
    let [m, n, _] = problem.mnk();
    let results = problem.offset(C)..problem.offset(C) + problem.outputs();
    if alpha != 1.0 {
        c[results.clone()].iter_mut().for_each(|value| *value *= alpha);
    }
    if beta != 0.0 {
        let mut spare = [0.0; LINE];
        for (index, row) in c[results.clone()].chunks_mut(n.size).enumerate() {
            let start = problem.origins(index / m.size)[BIAS] + index % m.size * m.strides[BIAS];
            for (part, line) in row.chunks_mut(LINE).enumerate() {
                axpy(
                    line,
                    beta,
                    bias.line(start + part * LINE * n.strides[BIAS], n.strides[BIAS], &mut spare[..line.len()]),
                );
            }
        }
    }
    if activation != Activation::None {
        c[results].iter_mut().for_each(|value| *value = activate(activation, *value));
    }
}
