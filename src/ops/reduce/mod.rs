//! One value for each line along an axis.

mod cpu;
mod gpu;

use super::operation::{Operands, Operation, required};
use crate::core::error::{Result, error};
use crate::core::layout::{Axis, Layout};
use crate::core::memory::{Reader, Writer};
use crate::core::shape::{Shape, count};
use crate::kernel::{dispatch::Plan, profile::Profile};

/// f32 holds every index up to this.
pub const MAX_INDEXED: usize = 1 << 24;

#[cfg_attr(target_arch = "wasm32", wasm_bindgen::prelude::wasm_bindgen)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    Mean,
    Max,
    Argmax,
    /// What `normalize` divides by: the Euclidean length, or 1 in place of 0.
    Length,
}

pub struct Reduce {
    reduction: Reduction,
    /// m is the axes before the one that is reduced, n those after it, and k that one.
    layout: Layout,
}

impl Reduce {
    pub fn new(reduction: Reduction, shape: &Shape, axis: i64, keep_dims: bool) -> Result<(Shape, Self)> {
        let name = match reduction {
            Reduction::Sum => "sum",
            Reduction::Mean => "mean",
            Reduction::Max => "max",
            Reduction::Argmax => "argmax",
            Reduction::Length => "search",
        };
        let axis = shape.axis(name, axis)?;
        let (before, length, after) = (&shape[..axis], shape[axis], &shape[axis + 1..]);
        if length == 0 && matches!(reduction, Reduction::Max | Reduction::Argmax) {
            return Err(error!(ShapeMismatch, "{name}: axis {axis} must hold a value, but the shape is {shape}"));
        }
        if length > MAX_INDEXED && reduction == Reduction::Argmax {
            return Err(error!(TooLarge, "argmax: axis {axis} of {shape} is over the limit of 2^24 ({MAX_INDEXED})"));
        }
        let result = Shape::from_sizes("the result", &[before, &[1][..keep_dims.into()], after].concat())?;
        let inner = count(after);
        let axes = vec![
            Axis { size: count(before), strides: [length.saturating_mul(inner), 0, 0, inner] },
            Axis { size: inner, strides: [1, 0, 0, 1] },
            Axis { size: length, strides: [inner, 0, 0, 0] },
        ];
        Ok((result, Self { reduction, layout: Layout { axes, offsets: [Some(0), None, None, Some(0)] } }))
    }

    /// Of a sum. The mean of nothing is NaN, as in NumPy.
    fn divisor(&self) -> f32 {
        match (self.reduction, self.layout.sizes()[2]) {
            (Reduction::Mean, 0) => f32::NAN,
            (Reduction::Mean, length) => length as f32,
            _ => 1.0,
        }
    }
}

impl Operation for Reduce {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        gpu::plan(self, operands, gpu)
    }

    fn compute(&self, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        cpu::compute(self, required(inputs, 0), output.floats());
        Ok(())
    }
}
