//! Calls on plain arrays, streamed block by block through bounded memory on either backend.

mod calibrate;
mod on_cpu;
mod on_gpu;
mod semaphore;

pub use calibrate::calibrate;

use crate::core::error::Result;
use crate::host::HostArray;
use crate::problem::Problem;

pub struct Call {
    pub problem: Problem,
    /// `A`, `B` and `BIAS`.
    pub inputs: [Option<HostArray>; 3],
}

pub struct Destination<'a> {
    /// Must not overlap an input, unless it is one operand of an add on the CPU.
    pub out: &'a HostArray,
    /// Told the fraction done between blocks. An error stops the call.
    pub checkpoint: &'a dyn Fn(f64) -> Result,
}

impl Call {
    /// The inputs that a block reads.
    fn inputs_of<'a>(&'a self, block: &'a Problem) -> impl Iterator<Item = (usize, &'a HostArray)> {
        let present = self.inputs.iter().enumerate().filter(|(operand, _)| block.operands[*operand].is_some());
        present.filter_map(|(operand, array)| Some((operand, array.as_ref()?)))
    }
}
