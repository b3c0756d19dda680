//! Holds operations and reads back until they can be planned together, and then sends them to a backend.

use crate::backend::interface::{Fill, Read, TensorBackend, View};
use crate::storage::{Allocations, Storage};
use std::cell::{Ref, RefCell};
use std::{ops::Range, rc::Rc};
use tilemul_core::dtype::Operand;
use tilemul_core::error::{Result, stopped};
use tilemul_core::layout::OUTPUT;
use tilemul_host::{Completion, HostArray, Pending};
use tilemul_ops::operation::Operation;
use tilemul_planner::{Place, Step, Work, fuse, last_uses};

/// A submit takes this many steps, with room for the copies of a read.
pub const SUBMIT_STEPS: usize = 240;

/// A read-back, whose steps wait in the queue like any others.
pub enum Readback {
    Gathering(Box<dyn Read>, Vec<Completion>),
    Sent(Result<Pending<'static, HostArray>>),
}

pub enum ReadStep {
    /// This takes some words of the step's input.
    Append(Rc<RefCell<Readback>>, Range<usize>),
    Finish(Rc<RefCell<Readback>>),
}

#[derive(Default)]
pub struct Queue {
    steps: Vec<Step<ReadStep>>,
    storages: Vec<Rc<Storage>>,
    pub has_reads: bool,
    pub has_lent_storage: bool,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.steps.len()
    }

    pub fn place(&mut self, storage: &Rc<Storage>, operand: Operand, count: usize, is_lenient: bool) -> Place {
        let number = storage.queued_as.get().unwrap_or_else(|| {
            self.storages.push(storage.clone());
            self.has_lent_storage |= storage.is_lent.get();
            self.storages.len() - 1
        });
        storage.queued_as.set(Some(number));
        Place { storage: number, operand, count, is_lenient }
    }

    pub fn push(&mut self, step: Step<ReadStep>) {
        self.has_reads |= matches!(step.work, Work::Other(_));
        self.steps.push(step);
    }

    /// Sends every step. An operation that fails at once leaves its error for whoever reads its result, unless the
    /// caller `takes_errors`.
    pub fn send(self, backend: &dyn TensorBackend, allocations: &Allocations, takes_errors: bool) -> Result {
        self.storages.iter().for_each(|storage| storage.queued_as.set(None));
        let is_temporary: Vec<_> = self.storages.iter().map(|it| it.views.get() == 0 && !it.has_buffer()).collect();
        let steps = fuse(self.steps, &is_temporary);
        let last_uses = last_uses(&steps, is_temporary.len());
        backend.start_batch();
        let sender = Sender { backend, allocations, storages: &self.storages };
        // With even submits, the GPU starts sooner and is left with less to do at the end.
        let submit_length = steps.len().div_ceil(steps.len().div_ceil(SUBMIT_STEPS).max(1));
        for (index, step) in steps.into_iter().enumerate() {
            if index > 0 && index % submit_length == 0 {
                backend.submit();
            }
            match &step.work {
                Work::Other(read) => sender.read(read, &step.inputs),
                Work::Operation(operation, output) => {
                    let (mut causes, mut own) = (Vec::new(), Vec::new());
                    // Only the result's own causes are kept apart, and only if its values might not fit.
                    let converts = output.operand.dtype.format().range.is_some() && operation.requirement().is_none();
                    match sender.run(operation, &step.inputs, *output, &mut causes, converts.then_some(&mut own)) {
                        Err(error) if takes_errors => return Err(error),
                        Err(error) => causes.push(Completion::settled(Err(error))),
                        Ok(()) => {}
                    }
                    let conversion = (!own.is_empty()).then(|| Completion::all(own));
                    self.storages[output.storage].history.borrow_mut().overwrite(output.elements(), causes, conversion);
                }
            }
            // A buffer that nobody holds can serve the very next step.
            let is_done =
                |&storage: &usize| last_uses[storage] == Some(index) && self.storages[storage].views.get() == 0;
            step.storages().filter(is_done).for_each(|storage| self.storages[storage].release());
        }
        Ok(())
    }
}

struct Sender<'a> {
    backend: &'a dyn TensorBackend,
    allocations: &'a Allocations,
    storages: &'a [Rc<Storage>],
}

impl Sender<'_> {
    fn collect_causes(&self, place: Place, causes: &mut Vec<Completion>) {
        let mut history = self.storages[place.storage].history.borrow_mut();
        if place.is_lenient {
            history.collect_others(place.elements(), causes);
        } else {
            history.collect(place.elements(), causes);
        }
    }

    fn run(
        &self,
        operation: &Rc<dyn Operation>,
        inputs: &[Option<Place>],
        output: Place,
        causes: &mut Vec<Completion>,
        own_causes: Option<&mut Vec<Completion>>,
    ) -> Result {
        let storage = &self.storages[output.storage];
        if !storage.has_buffer() {
            let fill = if storage.views.get() == 0 { Fill::Temporary } else { Fill::Operation };
            self.allocations.allocate(storage, self.backend, fill, causes)?;
        } else if output.count == output.operand.capacity {
            storage.renew_if_void(self.backend)?;
        }
        let mut held = [const { None }; OUTPUT];
        for (held, place) in held.iter_mut().zip(inputs) {
            let Some(place) = *place else { continue };
            self.collect_causes(place, causes);
            *held = Some((self.storages[place.storage].buffer()?, place.operand));
        }
        let views = held.each_ref().map(|held: &Option<(Ref<_>, _)>| {
            held.as_ref().map(|(buffer, operand)| View { buffer: &**buffer, operand: *operand })
        });
        let output = View { buffer: &*storage.buffer()?, operand: output.operand };
        let inherited = causes.len();
        self.backend.run(operation, &views[..inputs.len()], output, causes)?;
        own_causes.into_iter().for_each(|own| own.extend(causes.drain(inherited..)));
        Ok(())
    }

    fn read(&self, step: &ReadStep, inputs: &[Option<Place>]) {
        let (ReadStep::Append(readback, _) | ReadStep::Finish(readback)) = step;
        let mut state = readback.borrow_mut();
        let Readback::Gathering(read, causes) = &mut *state else { return };
        let known = causes.len();
        inputs.iter().flatten().for_each(|&place| self.collect_causes(place, causes));
        // A read that is already known to fail copies nothing.
        let mut outcome = self.backend.alive().and_then(|()| causes[known..].iter().try_for_each(Completion::so_far));
        if let (ReadStep::Append(_, words), &[Some(place)], Ok(())) = (step, inputs, &outcome) {
            outcome = self.storages[place.storage].buffer().and_then(|buffer| read.append(&*buffer, words.clone()));
        }
        if outcome.is_err() || matches!(step, ReadStep::Finish(_)) {
            let Readback::Gathering(read, causes) = std::mem::replace(&mut *state, Readback::Sent(Err(stopped())))
            else {
                return;
            };
            *state = Readback::Sent(outcome.map(|()| read.finish(causes)));
        }
    }
}
