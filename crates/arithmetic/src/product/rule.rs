//! The shape rule: leading axes broadcast, and a 1-D operand is a vector.

use super::{A, B, Epilogue, Precision, Term};
use crate::activation::Activation;
use crate::product::Product;
use tilemul_core::error::{Result, error};
use tilemul_core::key::Scalar;
use tilemul_core::layout::{Axis, Layout, coalesce};
use tilemul_core::shape::{Shape, broadcast, stride};

/// What a caller may ask of a product, beside its operands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gemm {
    pub transpose_a: bool,
    pub transpose_b: bool,
    pub alpha: f32,
    pub beta: f32,
    pub activation: Activation,
    pub precision: Precision,
}

impl Default for Gemm {
    fn default() -> Self {
        Self {
            transpose_a: false,
            transpose_b: false,
            alpha: 1.0,
            beta: 1.0,
            activation: Activation::None,
            precision: Precision::Highest,
        }
    }
}

/// One operand of a product, after its transpose.
struct Matrix<'a> {
    batch: &'a [usize],
    outer: usize,
    depth: usize,
    outer_stride: usize,
    depth_stride: usize,
}

impl<'a> Matrix<'a> {
    fn new(name: &str, shape: &'a [usize], depth_is_last: bool) -> Result<Self> {
        Ok(match *shape {
            [] => return Err(error!(ShapeMismatch, "matmul: {name} must have at least 1 axis, but has shape []")),
            [depth] => Self { batch: &[], outer: 1, depth, outer_stride: depth, depth_stride: 1 },
            [ref batch @ .., outer, depth] if depth_is_last => {
                Self { batch, outer, depth, outer_stride: depth, depth_stride: 1 }
            }
            [ref batch @ .., depth, outer] => Self { batch, outer, depth, outer_stride: 1, depth_stride: outer },
        })
    }

    fn batch_stride(&self, rank: usize, axis: usize) -> usize {
        stride(self.batch, rank, axis).saturating_mul(self.outer.saturating_mul(self.depth))
    }
}

impl Product {
    pub fn new(a: &Shape, b: &Shape, bias: Option<&Shape>, gemm: Gemm) -> Result<(Shape, Self)> {
        batched(a, b, bias, gemm, &[])
    }
}

/// The result has at least the leading axes of `batch`, even where both operands are shared.
pub fn batched(a: &Shape, b: &Shape, bias: Option<&Shape>, gemm: Gemm, batch: &[usize]) -> Result<(Shape, Product)> {
    let left = Matrix::new("a", a, !gemm.transpose_a)?;
    let right = Matrix::new("b", b, gemm.transpose_b)?;
    let mismatch = |why: &str| {
        let [of_a, of_b] = [gemm.transpose_a, gemm.transpose_b].map(|on| if on { " transposed" } else { "" });
        error!(ShapeMismatch, "matmul: cannot multiply {a}{of_a} by {b}{of_b}: {why}")
    };
    if left.depth != right.depth {
        return Err(mismatch(&format!("the inner sizes must be equal, but are {} and {}", left.depth, right.depth)));
    }
    let mut sizes = broadcast(left.batch, right.batch)
        .and_then(|sizes| broadcast(&sizes, batch))
        .ok_or_else(|| mismatch("the leading axes do not broadcast"))?;
    let batch_rank = sizes.len();
    let [m_axis, n_axis] = [(a, left.outer), (b, right.outer)].map(|(shape, outer)| {
        (shape.len() > 1).then(|| {
            sizes.push(outer);
            sizes.len() - 1
        })
    });
    let result = Shape::from_sizes("the result", &sizes)?;
    if let Some(bias) = bias
        && broadcast(bias, &result).as_ref() != Some(&sizes)
    {
        return Err(error!(ShapeMismatch, "matmul: bias must broadcast to the result's {result}, but is {bias}"));
    }

    let bias = bias.filter(|_| gemm.beta != 0.0);
    let axis = |index: Option<usize>, size, a, b| {
        let along = |shape: &Shape| index.map_or(0, |index| stride(shape, result.len(), index));
        Axis::new(size, &[a, b, bias.map_or(0, along)], along(&result))
    };
    let mut axes = coalesce(&mut (0..batch_rank).map(|index| {
        axis(Some(index), sizes[index], left.batch_stride(batch_rank, index), right.batch_stride(batch_rank, index))
    }));
    // Matrices that share one b are just more rows.
    let m = axis(m_axis, left.outer, left.outer_stride, 0);
    let shares_b = axes.last().filter(|outer| outer.strides[B] == 0 && outer.strides[A] != 0);
    let taller = shares_b.and_then(|&outer| if m.size == 1 { Some(outer) } else { outer.merge(m) });
    if taller.is_some() {
        axes.pop();
    }
    let n = axis(n_axis, right.outer, 0, right.outer_stride);
    axes.extend([taller.unwrap_or(m), n, axis(None, left.depth, left.depth_stride, right.depth_stride)]);

    let layout = Layout::new(axes, &[true, true, bias.is_some()]);
    let epilogue =
        Epilogue { alpha: Scalar(gemm.alpha), beta: Scalar(gemm.beta), activation: gemm.activation, ..Epilogue::NONE };
    Ok((result, Product { layout, epilogue, term: Term::Product, precision: gemm.precision, block_lengths: [1; 2] }))
}
