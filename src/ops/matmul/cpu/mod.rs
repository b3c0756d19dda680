//! The CPU twin of a product.

mod gemm;
mod gemv;

use super::product::{A, B, BIAS, C, Epilogue, Matmul, gemv_name, is_gemv};
use crate::core::error::Result;
use crate::core::layout::Layout;
use crate::core::memory::{LINE, Reader};
use crate::core::simd::axpy;
use crate::ops::activation::Activation;
use crate::ops::operation::required;

pub fn kernel_name(layout: &Layout) -> &'static str {
    if is_gemv(layout) { gemv_name(layout) } else { "tiled-3x12" }
}

pub fn compute(product: &Matmul, inputs: &[Option<Reader>], c: &mut [f32]) -> Result {
    let (layout, a, b) = (&product.layout, required(inputs, A), required(inputs, B));
    let results = layout.offset(C)..layout.offset(C) + layout.outputs();
    if !product.epilogue.accumulate {
        c[results.clone()].fill(0.0);
    }
    if is_gemv(layout) {
        gemv::accumulate(layout, a, b, c);
    } else {
        gemm::accumulate(layout, a, b, c)?;
    }
    finish(layout, product.epilogue, inputs[BIAS].as_ref(), &mut c[results]);
    Ok(())
}

fn finish(layout: &Layout, epilogue: Epilogue, bias: Option<&Reader>, sums: &mut [f32]) {
    let Epilogue { alpha, beta, activation, .. } = epilogue;
    let [m, n, _] = layout.mnk();
    if alpha != 1.0 {
        sums.iter_mut().for_each(|value| *value *= alpha);
    }
    if let Some(bias) = bias {
        let mut spare = [0.0; LINE];
        for (index, row) in sums.chunks_mut(n.size).enumerate() {
            let start = layout.origins(index / m.size)[BIAS] + index % m.size * m.strides[BIAS];
            for (part, line) in row.chunks_mut(LINE).enumerate() {
                let start = start + part * LINE * n.strides[BIAS];
                axpy(line, beta, bias.line(start, n.strides[BIAS], &mut spare[..line.len()]));
            }
        }
    }
    if activation != Activation::None {
        sums.iter_mut().for_each(|value| *value = activation.apply(*value));
    }
}
