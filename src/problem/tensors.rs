//! NumPy's shape rules. Each function gives the result's shape, and a problem whose operands are f32 at
//! offset 0 until the caller says otherwise.

use super::{A, Axis, B, BIAS, C, Elementwise, Epilogue, Gemm, Op, Operand, Problem, coalesce};
use crate::core::error::{Result, error};
use crate::core::shape::{List, Shape, broadcast, stride};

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

pub fn matmul(a: &Shape, b: &Shape, bias: Option<&Shape>, gemm: Gemm) -> Result<(Shape, Problem)> {
    batched_matmul(a, b, bias, gemm, &[])
}

/// The result has at least the leading axes of `batch`, even where both operands are shared.
pub(super) fn batched_matmul(
    a: &Shape,
    b: &Shape,
    bias: Option<&Shape>,
    gemm: Gemm,
    batch: &[usize],
) -> Result<(Shape, Problem)> {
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
        Axis { size, strides: [a, b, bias.map_or(0, along), along(&result)] }
    };
    let mut axes = coalesce((0..batch_rank).map(|index| {
        axis(Some(index), sizes[index], left.batch_stride(batch_rank, index), right.batch_stride(batch_rank, index))
    }));
    // Matrices that share one b are just more rows.
    let m = axis(m_axis, left.outer, left.outer_stride, 0);
    let shares_b = axes.last().filter(|outer| outer.strides[B] == 0 && outer.strides[A] != 0);
    let taller = shares_b.and_then(|&outer| if m.size == 1 { Some(outer) } else { outer.merge(m) });
    if taller.is_some() {
        axes.pop();
    }
    axes.push(taller.unwrap_or(m));
    axes.push(axis(n_axis, right.outer, 0, right.outer_stride));
    axes.push(axis(None, left.depth, left.depth_stride, right.depth_stride));

    let mut operands = [Some(Operand::F32); 4];
    operands[BIAS] = bias.map(|_| Operand::F32);
    let beta = bias.map_or(0.0, |_| gemm.beta);
    let epilogue = Epilogue { accumulate: false, alpha: gemm.alpha, beta, activation: gemm.activation };
    Ok((result, Problem { op: Op::Matmul(epilogue, gemm.precision), axes, operands }))
}

/// `inputs` gives the strides of `A` and `B` on each axis of the result.
fn map(op: Op, result: &[usize], has_b: bool, inputs: &dyn Fn(usize) -> [usize; 2]) -> Problem {
    let mut axes = coalesce(result.iter().enumerate().map(|(index, &size)| {
        let [a, b] = inputs(index);
        Axis { size, strides: [a, b, 0, stride(result, result.len(), index)] }
    }));
    while axes.len() < 2 {
        axes.insert(0, Axis::UNIT);
    }
    axes.push(Axis::UNIT);
    let mut operands = [None; 4];
    operands[A] = Some(Operand::F32);
    operands[B] = has_b.then_some(Operand::F32);
    operands[C] = Some(Operand::F32);
    Problem { op, axes, operands }
}

/// Without `b`, the other operand is `scalar`.
pub fn elementwise(op: Elementwise, a: &Shape, b: Option<&Shape>, scalar: f32) -> Result<(Shape, Problem)> {
    let other: &[usize] = b.map_or(&[], |b| b);
    let name = if op == Elementwise::Mul { "mul" } else { "add" };
    let sizes = broadcast(a, other).ok_or_else(|| {
        error!(ShapeMismatch, "{name}: {a} and {} do not broadcast: sizes must be equal or 1", List(other))
    })?;
    let result = Shape::from_sizes("the result", &sizes)?;
    let inputs = |axis| [stride(a, sizes.len(), axis), stride(other, sizes.len(), axis)];
    Ok((result, map(Op::Elementwise(op, scalar), &sizes, b.is_some(), &inputs)))
}

/// A dense copy, which converts when the operands' dtypes differ.
pub fn convert(count: usize) -> Problem {
    map(Op::Elementwise(Elementwise::Copy, 0.0), &[count], false, &|_| [1, 0])
}

pub fn transpose(shape: &Shape, order: Option<&[u64]>) -> Result<(Shape, Problem)> {
    let rank = shape.len();
    let mut axes: Vec<usize> = (0..rank).collect();
    match order {
        Some(order) if order.len() != rank || !(0..rank as u64).all(|axis| order.contains(&axis)) => {
            let order = List(order);
            return Err(error!(InvalidArgument, "transpose: axes must name each axis of {shape} once, but is {order}"));
        }
        Some(order) => axes = order.iter().map(|&axis| axis as usize).collect(),
        None if rank >= 2 => axes.swap(rank - 2, rank - 1),
        None => {}
    }
    let sizes: Vec<usize> = axes.iter().map(|&axis| shape[axis]).collect();
    let inputs = |axis: usize| [stride(shape, rank, axes[axis]), 0];
    Ok((Shape::from_sizes("the result", &sizes)?, map(Op::Elementwise(Elementwise::Copy, 0.0), &sizes, false, &inputs)))
}
