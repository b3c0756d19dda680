//! A queue as the planner sees it.

use std::{ops::Range, rc::Rc};
use tilemul_core::dtype::Operand;
use tilemul_ops::operation::Operation;

/// Some elements of a storage, which is known by its number in the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub storage: usize,
    pub operand: Operand,
    pub count: usize,
    /// Whether the step goes ahead even if some of these values did not fit their dtype.
    pub is_lenient: bool,
}

impl Place {
    pub fn elements(self) -> Range<usize> {
        self.operand.offset..self.operand.offset + self.count
    }
}

pub enum Work<Action> {
    /// The place that an operation writes shares no storage with those that it reads.
    Operation(Rc<dyn Operation>, Place),
    /// This is something that the planner leaves alone, such as a read-back.
    Other(Action),
}

pub struct Step<Action> {
    pub work: Work<Action>,
    pub inputs: Vec<Option<Place>>,
}

impl<Action> Step<Action> {
    pub fn operation(&self) -> Option<(&Rc<dyn Operation>, Place)> {
        if let Work::Operation(operation, output) = &self.work { Some((operation, *output)) } else { None }
    }

    pub fn storages_read(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().flatten().map(|place| place.storage)
    }

    pub fn storages(&self) -> impl Iterator<Item = usize> {
        self.storages_read().chain(self.operation().map(|(_, output)| output.storage))
    }
}
