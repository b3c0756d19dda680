//! Normalisations along each row.

use crate::rows::{Formula, cpu::reciprocal};
use tilemul_core::simd::doubles::{exact_sum, rescale, sum_of_squares};
use tilemul_kernel::shaders;

/// Scales to unit length.
pub static NORMALIZE: Formula = Formula {
    name: "normalize",
    shader: &shaders::NORMALIZE,
    passes: &[
        |values, [squares, _], _| *squares += sum_of_squares(values, 0.0),
        |values, [squares, _], _| rescale(values, 0.0, reciprocal(squares.sqrt())),
    ],
    shared_as: None,
};

/// x / √(mean of x² + epsilon) · weight
pub static RMS_NORM: Formula = Formula {
    name: "rmsNorm",
    shader: &shaders::RMS_NORM,
    passes: &[
        |values, [squares, _], _| *squares += sum_of_squares(values, 0.0),
        |values, [squares, _], row| rescale(values, 0.0, reciprocal((*squares / row.length + row.epsilon).sqrt())),
    ],
    shared_as: None,
};

/// (x − mean) / √(variance + epsilon) · weight + bias
pub static LAYER_NORM: Formula = Formula {
    name: "layerNorm",
    shader: &shaders::LAYER_NORM,
    passes: &[
        |values, [sum, _], _| *sum += exact_sum(values),
        |values, [sum, squares], row| *squares += sum_of_squares(values, *sum / row.length),
        |values, [sum, squares], row| {
            rescale(values, *sum / row.length, reciprocal((*squares / row.length + row.epsilon).sqrt()))
        },
    ],
    shared_as: None,
};
