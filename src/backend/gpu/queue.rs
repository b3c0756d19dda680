//! Gathers commands into batches. Nothing reaches WebGPU until a batch is submitted, so that all its calls fall
//! inside one set of error scopes, with no application code between.

use super::batch::{Batch, Command, Map};
use super::bind::Launch;
use super::pipelines::Pipeline;
use super::pool::{Buffer, Usage};
use super::{Gpu, raw};
use crate::host::{Completion, HostArray, spawn};
use crate::kernel::dispatch::{self, Plan, Resource};
use crate::kernel::uniform::PARAMS_BYTES;
use std::{ops::Range, rc::Rc};

/// Enough to hide the cost of a submit, and few enough that the GPU starts while the page still queues.
const MAX_COMMANDS: usize = 256;

/// The buffers that a plan's resources stand for, apart from its scratch.
pub struct Resources<'a> {
    pub input: &'a dyn Fn(usize) -> Option<&'a Rc<Buffer>>,
    pub output: &'a Rc<Buffer>,
    /// With the word's offset.
    pub refusal: Option<(&'a Rc<Buffer>, usize)>,
}

impl Gpu {
    /// Adds a command to a batch that has room for it, and gives that batch's completion.
    pub(super) fn record(self: &Rc<Self>, work: u64, command: &mut dyn FnMut(&mut Batch) -> Command) -> Completion {
        let limits = self.profile.borrow().limits;
        let full = {
            let batch = self.batch.borrow();
            // One slot of the parameters is for the batch's serial number.
            batch.commands.len() >= MAX_COMMANDS.min(limits.max_tensor_bytes() / PARAMS_BYTES - 1)
                || batch.work + work > limits.submit_work
        };
        if full {
            self.seal();
        }
        let mut batch = self.batch.borrow_mut();
        if batch.commands.is_empty() {
            let gpu = self.clone();
            spawn(Box::pin(async move { gpu.seal() }));
        }
        let command = command(&mut batch);
        batch.commands.push(command);
        batch.work += work;
        batch.completion.clone()
    }

    /// Queues a plan, and adds the completion of each submit that it joins to `causes`. Returns whether it uses a
    /// product kernel that has yet to prove itself.
    pub fn launch(self: &Rc<Self>, plan: &Plan, resources: &Resources, causes: &mut Vec<Completion>) -> bool {
        let scratch: Vec<_> = plan.scratch.iter().map(|&bytes| self.acquire(Usage::Storage, bytes)).collect();
        let resolve = |resource| match resource {
            Resource::Input(index) => (resources.input)(index).map(|buffer| (buffer, 0)),
            Resource::Output => Some((resources.output, 0)),
            Resource::Scratch(index) => Some((&*scratch[index], 0)),
            Resource::Refusal => resources.refusal,
        };
        let mut note = |completion: Completion| {
            if !causes.last().is_some_and(|last| last.is(&completion)) {
                causes.push(completion);
            }
        };
        let mut is_unproven = false;
        for dispatch in &plan.dispatches {
            let pipeline: Rc<Pipeline> = self.pipeline(dispatch);
            // An invalid pipeline would take the whole submit with it.
            if pipeline.compiled.has_failed() {
                note(pipeline.compiled.clone());
                return false;
            }
            is_unproven |=
                dispatch.method.is_some() && !pipeline.proof.borrow().as_ref().is_some_and(Completion::has_succeeded);
            if let Some(index) = dispatch.clear {
                note(self.clear(&scratch[index]));
            }
            note(self.record(dispatch.work, &mut |batch| {
                batch.requires(&pipeline.compiled);
                let mut bindings = Vec::with_capacity(dispatch.bindings.len());
                for binding in &dispatch.bindings {
                    if let Some((buffer, offset)) = resolve(binding.resource) {
                        batch.uses(buffer);
                        bindings.push((buffer.clone(), offset + binding.bytes.start..offset + binding.bytes.end));
                    }
                }
                let params_offset = batch.params.len();
                batch.params.extend_from_slice(&dispatch.params);
                let grid = dispatch::grid(dispatch.groups, self.profile.borrow().limits.max_groups_per_axis);
                Command::Launch(Launch { pipeline: pipeline.clone(), bindings, params_offset, grid })
            }));
        }
        is_unproven
    }

    pub fn clear(self: &Rc<Self>, buffer: &Rc<Buffer>) -> Completion {
        self.record(0, &mut |batch| {
            batch.uses(buffer);
            Command::Clear(buffer.clone())
        })
    }

    /// Spares a small upload error scopes of its own, each of which is a message from the browser.
    pub(super) fn write_with_batch(self: &Rc<Self>, buffer: &Rc<Buffer>, values: HostArray) -> Completion {
        self.record(0, &mut |batch| {
            batch.uses(buffer);
            Command::Write(buffer.clone(), values.clone())
        })
    }

    /// Queues a copy to or from a staging buffer, which is mapped after the submit.
    pub(super) fn transfer(
        self: &Rc<Self>,
        staging: &Rc<Buffer>,
        mode: u32,
        storage: &Rc<Buffer>,
        range: Range<usize>,
    ) -> Completion {
        self.record(0, &mut |batch| {
            batch.uses(staging);
            batch.uses(storage);
            staging.mapped.take();
            let (staging, storage, bytes) = (staging.clone(), storage.clone(), range.len());
            if mode == raw::MAP_READ {
                batch.wants_audit = true;
                batch.maps.push(Map { buffer: staging.clone(), mode, bytes });
                Command::Copy { from: storage, from_offset: range.start, to: staging, to_offset: 0, bytes }
            } else {
                batch.maps.push(Map { buffer: staging.clone(), mode, bytes: staging.capacity });
                Command::Copy { from: staging, from_offset: 0, to: storage, to_offset: range.start, bytes }
            }
        })
    }

    /// For timing: runs the launches that are queued this many times.
    pub(super) fn repeat_launches(&self, times: usize) {
        self.batch.borrow_mut().reruns = times - 1;
    }
}
