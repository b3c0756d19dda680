//! A copy of a range of each axis, in steps.

use std::ops::Range;
use tilemul_arithmetic::elementwise::Elementwise;
use tilemul_core::error::{Result, error};
use tilemul_core::shape::{Shape, Sizes, stride};

pub struct Crop {
    /// The copy's input is these elements of the tensor.
    pub source: Range<usize>,
    pub copy: Elementwise,
}

impl Crop {
    /// Axes past the lists are whole, and a negative position counts from the end.
    pub fn new(shape: &Shape, starts: &[i64], ends: &[i64], steps: &[i64]) -> Result<(Shape, Self)> {
        let (rank, mut first, mut sizes, mut strides) = (shape.len(), 0usize, Sizes::new(), Sizes::new());
        for (name, length) in [("starts", starts.len()), ("ends", ends.len()), ("steps", steps.len())] {
            if length > rank {
                return Err(error!(
                    ShapeMismatch,
                    "crop: {name} must have at most {rank} values for shape {shape}, but has {length}"
                ));
            }
        }
        for (axis, size) in shape.iter().map(|&size| size as i64).enumerate() {
            let given = [*starts.get(axis).unwrap_or(&0), *ends.get(axis).unwrap_or(&size)];
            let [start, end] = given.map(|position| if position < 0 { position + size } else { position });
            if start < 0 || start > end || end > size {
                let [start, end] = given;
                return Err(error!(
                    InvalidArgument,
                    "crop: starts[{axis}] and ends[{axis}] must be in order within a size of {size}, but are {start} and {end}"
                ));
            }
            let step = *steps.get(axis).unwrap_or(&1);
            if step < 1 {
                return Err(error!(InvalidArgument, "crop: steps[{axis}] must be positive, but is {step}"));
            }
            // The other axes of an empty shape may multiply past any integer.
            let (step, unit) = (step.min(size.max(1)) as usize, stride(shape, rank, axis));
            first = first.saturating_add(unit.saturating_mul(start as usize));
            sizes.push(((end - start) as usize).div_ceil(step));
            strides.push(unit.saturating_mul(step));
        }
        let (result, copy) =
            (Shape::from_sizes("the result", &sizes)?, Elementwise::strided_copy(&sizes, &|it| strides[it]));
        let source = if result.count() == 0 { 0..0 } else { first..first + copy.layout.span(0) };
        Ok((result, Self { source, copy }))
    }
}
