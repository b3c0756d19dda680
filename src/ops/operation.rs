//! What a backend needs of an operation.

use crate::core::blocks::{Block, Blocks};
use crate::core::dtype::{Dtype, Operand};
use crate::core::error::Result;
use crate::core::layout::{Layout, OUTPUT};
use crate::core::memory::{Reader, Writer};
use crate::kernel::dispatch::{Argument, Plan, Resource};
use crate::kernel::profile::Profile;
use crate::kernel::strided::Strided;
use std::any::Any;

/// Validated work without its data. Inputs come in the order of the shape rule's arguments, with `None` for one
/// that was not given. Neither method is called when the result is empty.
pub trait Operation: Any {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan;

    fn compute(&self, inputs: &[Option<Reader>], output: &mut Writer) -> Result;

    /// An input that is not read passes on neither its values nor its failures.
    fn reads(&self, _input: usize) -> bool {
        true
    }

    /// What its values must be, if only the backend can tell whether they are.
    fn demand(&self) -> Option<String> {
        None
    }
}

/// An operation that calls on arrays can run block by block.
pub trait Streamable: Operation {
    fn layout(&self) -> &Layout;

    /// The largest blocks that a GPU takes, and the operation to make each from. Whatever must be the same for
    /// all of them is settled in that.
    fn streamed(&self, gpu: &Profile) -> (Blocks<'_>, Box<dyn Streamable>);

    /// Likewise for the CPU, with dense copies of the operands.
    fn streamed_on_cpu(&self, threads: usize) -> (Blocks<'_>, Box<dyn Streamable>);

    /// The same work on one block of the layout.
    fn for_block(&self, block: Block) -> Box<dyn Streamable>;

    /// What `explain` says, for a GPU or else the CPU.
    fn kernel_name(&self, gpu: Option<&Profile>) -> String;
}

#[derive(Clone, Debug)]
pub struct Operands {
    pub inputs: Vec<Option<Operand>>,
    pub output: Operand,
    /// As for [`Argument`].
    pub whole_bytes: usize,
}

impl Operands {
    pub fn new(inputs: Vec<Option<Operand>>, output: Operand) -> Self {
        Self { inputs, output, whole_bytes: 0 }
    }

    /// Dense f32 copies of what a layout touches.
    pub fn packed(layout: &Layout) -> Self {
        let floats = |operand| Operand::whole(Dtype::F32, layout.elements(operand));
        Self::new((0..OUTPUT).map(|input| layout.offsets[input].map(|_| floats(input))).collect(), floats(OUTPUT))
    }

    pub fn input(&self, index: usize) -> Option<Argument> {
        Some(Argument {
            resource: Resource::Input(index),
            operand: (*self.inputs.get(index)?)?,
            whole_bytes: self.whole_bytes,
        })
    }

    pub fn output(&self) -> Argument {
        Argument { resource: Resource::Output, operand: self.output, whole_bytes: self.whole_bytes }
    }

    pub fn strided(&self, layout: Layout) -> Strided {
        let argument = |index| if index == OUTPUT { Some(self.output()) } else { self.input(index) };
        Strided { layout, arguments: std::array::from_fn(argument) }
    }
}

/// An input that the shape rule requires.
pub fn required<'a, 'b>(inputs: &'a [Option<Reader<'b>>], index: usize) -> &'a Reader<'b> {
    inputs[index].as_ref().expect("the input is required")
}
