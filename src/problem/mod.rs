//! Validated work without its data: sizes, strides and options. Both backends take the same value.

mod arrays;
mod tensors;

pub use arrays::{ArrayMatmul, add_arrays};
pub use tensors::{convert, elementwise, matmul, transpose};

/// Indices into every per-operand array. `C` is the result.
pub const A: usize = 0;
pub const B: usize = 1;
pub const BIAS: usize = 2;
pub const C: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dtype {
    F32,
    F16,
}

impl Dtype {
    pub fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F16 => 2,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    None,
    Relu,
    Gelu,
    Silu,
    Sigmoid,
    Tanh,
}

impl Activation {
    pub const ALL: [Self; 6] = [Self::None, Self::Relu, Self::Gelu, Self::Silu, Self::Sigmoid, Self::Tanh];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Highest,
    High,
    Medium,
}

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

/// c = activation(alpha · sums + beta · bias), where beta is 0 exactly when there is no bias.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Epilogue {
    /// c holds the sums over the earlier part of k.
    pub accumulate: bool,
    pub alpha: f32,
    pub beta: f32,
    pub activation: Activation,
}

impl Epilogue {
    pub const NONE: Self = Self { accumulate: false, alpha: 1.0, beta: 0.0, activation: Activation::None };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Elementwise {
    Copy,
    Add,
    Mul,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowOp {
    Normalize,
    Softmax,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Matmul(Epilogue, Precision),
    /// The number stands in for `B` when that is absent.
    Elementwise(Elementwise, f32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub size: usize,
    /// In elements; 0 for an operand that does not vary along this axis.
    pub strides: [usize; 4],
}

impl Axis {
    pub const UNIT: Self = Self { size: 1, strides: [0; 4] };

    /// This axis and the one inside it as one, if every operand steps evenly through both.
    fn merge(self, inner: Self) -> Option<Self> {
        let even = (0..4).all(|operand| self.strides[operand] == inner.strides[operand].saturating_mul(inner.size));
        even.then(|| Self { size: self.size.saturating_mul(inner.size), ..inner })
    }
}

/// Drops axes of size 1 and merges neighbours, so that kernels see few, long axes.
fn coalesce(axes: impl Iterator<Item = Axis>) -> Vec<Axis> {
    let mut merged: Vec<Axis> = Vec::new();
    for axis in axes.filter(|axis| axis.size != 1) {
        let joined = merged.last().and_then(|outer| outer.merge(axis));
        if joined.is_some() {
            merged.pop();
        }
        merged.push(joined.unwrap_or(axis));
    }
    merged
}

/// Where an operand starts in its storage, in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub dtype: Dtype,
    pub offset: usize,
}

impl Operand {
    pub const F32: Self = Self { dtype: Dtype::F32, offset: 0 };
}

/// A matrix operand has stride 1 along k or along its outer axis, and `C` along n.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub op: Op,
    /// Any batch axes, then m, n and k. Elementwise work has a k of 1.
    pub axes: Vec<Axis>,
    pub operands: [Option<Operand>; 4],
}

impl Problem {
    pub fn batch(&self) -> &[Axis] {
        &self.axes[..self.axes.len() - 3]
    }

    pub fn mnk(&self) -> [Axis; 3] {
        [3, 2, 1].map(|back| self.axes[self.axes.len() - back])
    }

    pub fn batches(&self) -> usize {
        self.batch().iter().fold(1, |count, axis| count.saturating_mul(axis.size))
    }

    pub fn outputs(&self) -> usize {
        let [m, n, _] = self.mnk();
        self.batches().saturating_mul(m.size).saturating_mul(n.size)
    }

    pub fn multiply_adds(&self) -> u64 {
        self.outputs() as u64 * self.mnk()[2].size as u64
    }

    pub fn offset(&self, operand: usize) -> usize {
        self.operands[operand].map_or(0, |operand| operand.offset)
    }

    /// How many distinct elements of an operand the work touches.
    pub fn elements(&self, operand: usize) -> usize {
        if self.operands[operand].is_none() || (operand <= B && self.mnk()[2].size == 0) {
            return 0;
        }
        let varying = self.axes.iter().filter(|axis| axis.strides[operand] != 0);
        varying.fold(1, |count, axis| count.saturating_mul(axis.size))
    }

    pub fn total_elements(&self) -> u64 {
        (0..4).map(|operand| self.elements(operand) as u64).sum()
    }

    /// The distance from an operand's first element to just past its last.
    pub fn span(&self, operand: usize) -> usize {
        if self.elements(operand) == 0 {
            return 0;
        }
        1 + self.axes.iter().map(|axis| axis.size.saturating_sub(1) * axis.strides[operand]).sum::<usize>()
    }

    /// Where each operand's matrix number `index` of the batch starts.
    pub fn origins(&self, mut index: usize) -> [usize; 4] {
        let mut origins = [A, B, BIAS, C].map(|operand| self.offset(operand));
        for axis in self.batch().iter().rev() {
            for (origin, stride) in origins.iter_mut().zip(axis.strides) {
                *origin += index % axis.size * stride;
            }
            index /= axis.size;
        }
        origins
    }

    /// The same product stated as Cᵀ = Bᵀ · Aᵀ, so that a kernel for few rows serves few columns too.
    pub fn transposed(&self) -> Self {
        let mut transposed = self.clone();
        transposed.axes.swap(self.axes.len() - 3, self.axes.len() - 2);
        transposed.axes.iter_mut().for_each(|axis| axis.strides.swap(A, B));
        transposed.operands.swap(A, B);
        transposed
    }
}
