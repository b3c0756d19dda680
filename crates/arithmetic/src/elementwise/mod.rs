//! An expression of some tensors, element by element through any strides. With no steps it is a copy, which converts
//! between dtypes.

pub mod cpu;

use crate::expression::{Expression, Function, MAX_INPUTS};
use tilemul_core::error::{Result, error};
use tilemul_core::layout::{Axis, Layout, OUTPUT, coalesce};
use tilemul_core::shape::{List, Shape, Sizes, broadcast, stride};

#[derive(Clone, Debug, Hash)]
pub struct Elementwise {
    /// The layout's k is 1. Only a part, or a piece of `concat`, has a result that is not dense.
    pub layout: Layout,
    pub expression: Expression,
}

/// An argument of a function.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Tensor(&'a Shape),
    Number(f32),
}

impl Elementwise {
    /// Takes the result's axes, and how many inputs there are.
    pub fn over(axes: &mut dyn Iterator<Item = Axis>, inputs: usize, expression: Expression) -> Self {
        let mut axes = coalesce(axes);
        while axes.len() < 2 {
            axes.insert(0, Axis::UNIT);
        }
        axes.push(Axis::UNIT);
        Self { layout: Layout::new(axes, &[true; MAX_INPUTS][..inputs]), expression }
    }

    /// Broadcasts as NumPy does. The operation's inputs are the arguments that are tensors.
    pub fn new(function: Function, arguments: &[Argument]) -> Result<(Shape, Self)> {
        let (mut shapes, mut constants, mut inputs) = ([&[][..]; MAX_INPUTS], [None; MAX_INPUTS], 0);
        for (argument, constant) in arguments.iter().zip(&mut constants) {
            match *argument {
                Argument::Tensor(shape) => (shapes[inputs], inputs) = (shape, inputs + 1),
                Argument::Number(number) => *constant = Some(number),
            }
        }
        let mut sizes: Sizes = shapes[0].iter().copied().collect();
        for other in &shapes[1..inputs] {
            sizes = broadcast(&sizes, other).ok_or_else(|| {
                let (name, one, other) = (function.definition().name, List(&sizes), List(other));
                error!(ShapeMismatch, "{name}: {one} and {other} do not broadcast: sizes must be equal or 1")
            })?;
        }
        let result = Shape::from_sizes("the result", &sizes)?;
        let axes = &mut sizes.iter().enumerate().map(|(index, &size)| {
            let mut axis = Axis::new(size, &[], stride(&sizes, sizes.len(), index));
            (0..inputs).for_each(|input| axis.strides[input] = stride(shapes[input], sizes.len(), index));
            axis
        });
        Ok((result, Self::over(axes, inputs, Expression::of(function, &constants[..arguments.len()]))))
    }

    /// Takes the lengths of two flat arrays, which do not broadcast.
    pub fn add_arrays(a: u64, b: u64) -> Result<Self> {
        let count = Shape::new("a", &[a])?.count();
        if a != b {
            return Err(error!(ShapeMismatch, "add: b must have as many values as a ({a}), but has {b}"));
        }
        Ok(Self::over(&mut [Axis::new(count, &[1, 1], 1)].into_iter(), 2, Expression::of(Function::Add, &[None, None])))
    }

    /// `source_stride` gives the source's stride on each axis of the result.
    pub fn strided_copy(result: &[usize], source_stride: &dyn Fn(usize) -> usize) -> Self {
        let axis = |(index, &size)| Axis::new(size, &[source_stride(index)], stride(result, result.len(), index));
        Self::over(&mut result.iter().enumerate().map(axis), 1, Expression::COPY)
    }

    pub fn copy(count: usize) -> Self {
        Self::strided_copy(&[count], &|_| 1)
    }

    /// Whether element number i of the result takes element number i of this input, for every i.
    pub fn reads_in_order(&self, input: usize) -> bool {
        self.layout.axes.iter().all(|axis| axis.size == 1 || axis.strides[input] == axis.strides[OUTPUT])
    }
}
