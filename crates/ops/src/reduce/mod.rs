//! One value for each line along an axis, or along several that are neighbours.

mod cpu;
mod gpu;

use crate::operation::{KnownAnswer, Operands, Operation};
use std::{ops::Range, rc::Rc};
use tilemul_arithmetic::parts::{CpuParts, Threads};
use tilemul_core::error::{Result, error};
use tilemul_core::layout::{Axis, Layout};
use tilemul_core::partition::work;
use tilemul_core::shape::{MAX_RANK, Shape, count};
use tilemul_kernel::dispatch::Plan;
use tilemul_kernel::profile::{Limits, Profile};

/// f32 holds every index up to this.
pub const MAX_INDEXED: usize = 1 << 24;
/// No tensor has so many values that their sum overflows after a division by this.
pub const SHRINKAGE: f32 = (1u64 << 32) as f32;

#[cfg_attr(target_arch = "wasm32", wasm_bindgen::prelude::wasm_bindgen)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    Sum,
    Mean,
    Max,
    Argmax,
    Min,
    Argmin,
    /// This is what `normalize` divides by: the Euclidean length, or 1 in place of 0.
    Length,
    /// This is finite wherever it fits f32, though a square may not.
    MeanSquare,
}

impl Reduction {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Mean => "mean",
            Self::Max => "max",
            Self::Argmax => "argmax",
            Self::Min => "min",
            Self::Argmin => "argmin",
            Self::Length => "search",
            Self::MeanSquare => "variance",
        }
    }

    /// Whether it picks one of the values, and so has no result for none.
    fn picks(self) -> bool {
        matches!(self, Self::Max | Self::Argmax) || self.is_least()
    }

    fn is_least(self) -> bool {
        matches!(self, Self::Min | Self::Argmin)
    }
}

#[derive(Hash)]
pub struct Reduce {
    reduction: Reduction,
    /// m is the axes before the one that is reduced, n those after it, and k that one.
    layout: Layout,
    /// Whether a sum or a mean is divided by `SHRINKAGE` too.
    pub is_shrunk: bool,
}

impl Reduce {
    /// The result keeps the axes, at size 1.
    pub fn new(reduction: Reduction, shape: &Shape, axes: Range<usize>) -> Result<(Shape, Self)> {
        let (name, axis) = (reduction.name(), axes.start);
        let (before, length, after) = (&shape[..axes.start], count(&shape[axes.clone()]), &shape[axes.end..]);
        if let Some(axis) = axes.clone().find(|&axis| shape[axis] == 0 && reduction.picks()) {
            return Err(error!(ShapeMismatch, "{name}: axis {axis} must hold a value, but the shape is {shape}"));
        }
        if length > MAX_INDEXED && matches!(reduction, Reduction::Argmax | Reduction::Argmin) {
            return Err(error!(TooLarge, "{name}: axis {axis} of {shape} is over the limit of 2^24 ({MAX_INDEXED})"));
        }
        let result = Shape::from_sizes("the result", &[before, &[1; MAX_RANK][axes], after].concat())?;
        let inner = count(after);
        let axes = vec![
            Axis::new(count(before), &[length.saturating_mul(inner)], inner),
            Axis::new(inner, &[1], 1),
            Axis::new(length, &[inner], 0),
        ];
        Ok((result, Self { reduction, layout: Layout::new(axes, &[true]), is_shrunk: false }))
    }

    /// Gives what a sum is divided by. The mean of nothing is NaN, as in NumPy.
    fn divisor(&self) -> f32 {
        let count = match (self.reduction, self.layout.sizes()[2]) {
            (Reduction::Mean | Reduction::MeanSquare, 0) => f32::NAN,
            (Reduction::Mean | Reduction::MeanSquare, length) => length as f32,
            _ => 1.0,
        };
        if self.is_shrunk { count * SHRINKAGE } else { count }
    }
}

impl Operation for Reduce {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        gpu::plan(self, operands, gpu)
    }

    fn known_answers(&self, operands: &Operands, gpu: &Profile) -> Vec<KnownAnswer> {
        // One line in stretches needs a device whose bindings are small.
        let limits = Limits { max_binding_bytes: gpu.limits.max_binding_bytes.min(8192), ..gpu.limits };
        let cramped = Profile { limits, ..gpu.clone() };
        // These are lines for a workgroup each, lines in segments, and a line in stretches. A broken kernel may well
        // find the largest value of one line, but not of several. A missing barrier shows most where some
        // invocations take more steps than others.
        let cases = [([13, 701], gpu), ([5, 16_411], gpu), ([1, 5003], &cramped)].map(|([lines, length], gpu)| {
            let sizes = [(gpu.limits.max_buffer_bytes as usize / 8 / length).clamp(1, lines), length];
            let shape = Shape::from_sizes("", &sizes).expect("it is small");
            let (_, reduce) = Self::new(self.reduction, &shape, 1..2).expect("the axis is there");
            let operands = operands.resized(&|operand, _| [0, if operand == 0 { shape.count() } else { sizes[0] }]);
            let mut check = KnownAnswer::new(self.reduction.name(), Rc::new(reduce), operands, gpu);
            check.samples[0].is_fine = self.reduction.picks();
            check
        });
        cases.into()
    }

    fn cost(&self) -> u64 {
        work(&self.layout)
    }

    fn cpu_parts(&self, _: Threads) -> CpuParts<'_> {
        cpu::parts(self)
    }
}
