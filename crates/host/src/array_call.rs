//! A call on plain arrays, which a backend streams part by part through bounded memory.

use crate::{Completion, HostArray, ResultArray, Workers};
use std::cell::{Cell, RefCell};
use tilemul_core::error::{Result, stopped};
use tilemul_core::layout::Layout;

/// An array that the program may change as soon as the call has returned. Whatever the backend has not read by then,
/// JavaScript copies if it has room.
pub struct Input {
    array: HostArray,
    /// This is a copy of the array from some element on.
    rest: RefCell<Option<(usize, HostArray)>>,
    /// This many elements at the start have been read, and are not needed again unless the attempt fails.
    pub taken: Cell<usize>,
    /// Whether the array itself has been read since the call returned.
    pub is_read_late: Cell<bool>,
}

impl Input {
    pub fn new(array: HostArray) -> Self {
        Self { array, rest: RefCell::default(), taken: Cell::default(), is_read_late: Cell::default() }
    }

    pub fn keep_rest(&self, copy: HostArray) {
        self.rest.replace(Some((self.length() - copy.length() as usize, copy)));
    }

    pub fn length(&self) -> usize {
        self.array.length() as usize
    }
}

pub struct ArrayCall {
    pub inputs: Vec<Option<Input>>,
    /// Whether the tuner hears of the call.
    pub tunes: bool,
    /// A GPU computes each part this many times. Only a probe asks for more than one.
    pub repeats: u64,
    /// Whether the call has yet to return to the program.
    pub is_starting: Cell<bool>,
    /// This is pending while the call waits in line for memory.
    pub turn: RefCell<Completion>,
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
    pub fn new(inputs: Vec<Option<HostArray>>) -> Self {
        let inputs = inputs.into_iter().map(|array| array.map(Input::new)).collect();
        Self { inputs, tunes: true, repeats: 1, is_starting: Cell::default(), turn: RefCell::default() }
    }

    /// Gives an array that has an input's elements from `start` on, and the element at which that array begins.
    pub fn source(&self, input: &Input, start: usize) -> (usize, HostArray) {
        input.rest.borrow().clone().filter(|(first, _)| *first <= start).unwrap_or_else(|| {
            input.is_read_late.update(|is_late| is_late || !self.is_starting.get());
            (0, input.array.clone())
        })
    }

    pub fn note_all_taken(&self) {
        self.inputs.iter().flatten().for_each(|input| input.taken.set(input.length()));
    }

    /// Ends a wait for memory, during which the call comes to no checkpoint.
    pub fn interrupt(&self) {
        self.turn.borrow().settle(Err(stopped()));
    }

    pub fn inputs_of<'a>(&'a self, part: &'a Layout) -> impl Iterator<Item = (usize, &'a Input)> {
        part.inputs().filter_map(|input| Some((input, self.inputs.get(input)?.as_ref()?)))
    }
}
