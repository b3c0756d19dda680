//! The CPU twin of a product.

pub mod blocks;
mod coded_dot;
mod gemm;
mod gemv;
pub mod job;

pub use gemm::{IS_WIDE, exercise};

use super::product::{A, B, BIAS, C, Epilogue, Matmul, Precision, Term, gemv_name, is_gemv};
use crate::core::error::Result;
use crate::core::layout::{Layout, OPERANDS};
use crate::core::memory::{LINE, Reader};
use crate::core::simd::{axpy, map, mul, splat};
use crate::ops::activation::Activation;
use crate::ops::operation::required;
use std::sync::atomic::Ordering::Relaxed;

pub const TILED_NAMES: [&str; 2] = ["tiled-3x12", "tiled-6x12"];

/// A block of a tiled product stays one, however thin, so that its bits do not depend on the cut.
fn runs_as_gemv(product: &Matmul) -> bool {
    product.schedule.is_none() && is_gemv(&product.layout)
}

pub fn kernel_name(product: &Matmul) -> &'static str {
    if runs_as_gemv(product) { gemv_name(&product.layout) } else { TILED_NAMES[usize::from(IS_WIDE.load(Relaxed))] }
}

/// `visit` takes each row of the result, and where each operand's starts.
fn for_each_row(layout: &Layout, c: &mut [f32], visit: &mut dyn FnMut(&mut [f32], [usize; OPERANDS])) {
    let [m, n, _] = layout.mnk();
    for batch in 0..layout.batches() {
        let mut starts = layout.origins(batch);
        // One run serves where the rows follow on in both the result and the bias.
        let whole = m.strides[C] == n.size && m.strides[BIAS] == n.size * n.strides[BIAS];
        let (rows, length) = if whole { (1, m.size * n.size) } else { (m.size, n.size) };
        for _ in 0..rows {
            visit(&mut c[starts[C]..][..length], starts);
            starts.iter_mut().zip(m.strides).for_each(|(start, stride)| *start += stride);
        }
    }
}

/// c += a · b, for other operations.
pub fn accumulate(layout: &Layout, a: &Reader, b: &Reader, c: &mut [f32]) -> Result {
    if is_gemv(layout) {
        gemv::accumulate(layout, Term::Product, Precision::Highest, a, b, c)
    } else {
        gemm::accumulate(layout, Term::Product, a, b, c)
    }
}

pub fn compute(product: &Matmul, inputs: &[Option<Reader>], c: &mut [f32]) -> Result {
    let (layout, a, b) = (&product.layout, required(inputs, A), required(inputs, B));
    let Epilogue { accumulate, alpha, beta, activation } = product.epilogue;
    if !accumulate {
        for_each_row(layout, c, &mut |row, _| row.fill(0.0));
    }
    if runs_as_gemv(product) {
        gemv::accumulate(layout, product.term, product.precision, a, b, c)?;
    } else {
        gemm::accumulate(layout, product.term, a, b, c)?;
    }
    let bias = layout.offsets[BIAS].and(inputs[BIAS].as_ref());
    if alpha == 1.0 && bias.is_none() && activation == Activation::None {
        return Ok(());
    }
    let (stride, mut spare) = (layout.mnk()[1].strides[BIAS], [0.0; LINE]);
    for_each_row(layout, c, &mut |row, starts| {
        for (part, line) in row.chunks_mut(LINE).enumerate() {
            if alpha != 1.0 {
                map(line, |sums| mul(sums, splat(alpha)));
            }
            if let Some(bias) = bias {
                axpy(line, beta, bias.line(starts[BIAS] + part * LINE * stride, stride, &mut spare[..line.len()]));
            }
            activation.apply(line);
        }
    });
    Ok(())
}
