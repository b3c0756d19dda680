//! A call on plain arrays, which a backend streams part by part through bounded memory.

use crate::core::error::{Result, stopped};
use crate::core::layout::Layout;
use crate::core::partition::Part;
use crate::core::ranges::packed;
use crate::host::{Completion, HostArray, ResultArray, Workers};
use crate::ops::operation::Divisible;
use std::cell::RefCell;

pub struct ArrayCall {
    pub operation: Box<dyn Divisible>,
    pub inputs: Vec<Option<HostArray>>,
    /// Whether the tuner hears of the call.
    pub tunes: bool,
    /// This is pending while the call waits in line for memory.
    pub(super) turn: RefCell<Completion>,
}

/// What the caller provides for one run of a call.
pub struct Attempt<'a> {
    /// The result must not overlap an input, unless it is one operand of an add on the CPU.
    pub out: &'a ResultArray,
    pub workers: Option<&'a Workers>,
    /// This is told the fraction done between parts. An error from it stops the call.
    pub checkpoint: &'a dyn Fn(f64) -> Result,
}

impl ArrayCall {
    pub fn new(operation: Box<dyn Divisible>, inputs: Vec<Option<HostArray>>) -> Self {
        Self { operation, inputs, tunes: true, turn: RefCell::default() }
    }

    /// Ends a wait for memory, during which the call comes to no checkpoint.
    pub fn interrupt(&self) {
        self.turn.borrow().settle(Err(stopped()));
    }

    /// Gives the inputs that a part reads, with their numbers.
    pub(super) fn inputs_of<'a>(&'a self, part: &'a Layout) -> impl Iterator<Item = (usize, &'a HostArray)> {
        part.inputs().filter_map(|input| Some((input, self.inputs.get(input)?.as_ref()?)))
    }
}

/// Gives a part's work, over dense copies of its operands.
pub(super) fn packed_part(operation: &dyn Divisible, part: &Part) -> Box<dyn Divisible> {
    operation.for_part(Part { layout: packed(&part.layout), ..*part })
}
