//! Gathers commands as plain data, and turns them into one command buffer when it is time to submit.
//! All WebGPU calls of a submit then fall inside one set of error scopes, with no application code between.

use super::bind::Launch;
use super::pool::{Buffer, Usage};
use super::{Gpu, raw};
use crate::host::{Completion, HostArray, spawn};
use crate::kernel::dispatch::{self, Dispatch, Plan, Resource};
use crate::kernel::uniform::PARAMS_BYTES;
use std::{ops::Range, rc::Rc};

/// Enough to hide the cost of a submit, and few enough that the GPU starts while the page still queues.
const MAX_COMMANDS: usize = 256;

enum Command {
    Launch(Launch),
    Copy {
        from: Rc<Buffer>,
        from_offset: usize,
        to: Rc<Buffer>,
        to_offset: usize,
        bytes: usize,
    },
    Clear(Rc<Buffer>),
    /// Takes effect ahead of the whole batch, so no earlier command may use the buffer.
    Write(Rc<Buffer>, HostArray),
}

#[derive(Default)]
pub struct Batch {
    commands: Vec<Command>,
    params: Vec<u8>,
    used: Vec<Rc<Buffer>>,
    /// To be mapped once the commands are submitted: buffer, mode and bytes.
    maps: Vec<(Rc<Buffer>, u32, usize)>,
    /// Allocations and compilations, whose failure explains more than the submit's does.
    prerequisites: Vec<Completion>,
    work: u64,
    /// How many more times the launches run.
    reruns: usize,
    completion: Completion,
}

impl Batch {
    fn requires(&mut self, completion: &Completion) {
        if !completion.has_succeeded() {
            self.prerequisites.push(completion.clone());
        }
    }

    fn uses(&mut self, buffer: &Rc<Buffer>) {
        if !buffer.queued.replace(true) {
            self.requires(&buffer.allocated);
            self.used.push(buffer.clone());
        }
    }
}

/// The buffers that a plan's resources stand for, apart from its scratch.
pub struct Resources<'a> {
    pub input: &'a dyn Fn(usize) -> Option<&'a Rc<Buffer>>,
    pub output: &'a Rc<Buffer>,
    pub overflow_flag: Option<&'a Rc<Buffer>>,
}

impl Gpu {
    /// Adds a command to a batch that has room for it, and gives that batch's completion.
    fn record(self: &Rc<Self>, work: u64, command: &mut dyn FnMut(&mut Batch) -> Command) -> Completion {
        let limits = self.profile.borrow().limits;
        let full = {
            let batch = self.batch.borrow();
            batch.commands.len() >= MAX_COMMANDS.min(limits.max_tensor_bytes() / PARAMS_BYTES)
                || batch.work + work > limits.submit_work
        };
        if full {
            self.flush();
        }
        let mut batch = self.batch.borrow_mut();
        if batch.commands.is_empty() {
            let gpu = self.clone();
            spawn(Box::pin(async move { gpu.flush() }));
        }
        let command = command(&mut batch);
        batch.commands.push(command);
        batch.work += work;
        batch.completion.clone()
    }

    /// Queues a plan, and adds the completion of each submit that it joins to `causes`.
    pub fn launch(self: &Rc<Self>, plan: &Plan, resources: &Resources, causes: &mut Vec<Completion>) {
        let scratch: Vec<_> = plan.scratch.iter().map(|&bytes| self.acquire(Usage::Storage, bytes)).collect();
        let resolve = |resource| match resource {
            Resource::Input(index) => (resources.input)(index),
            Resource::Output => Some(resources.output),
            Resource::Scratch(index) => Some(&*scratch[index]),
            Resource::OverflowFlag => resources.overflow_flag,
        };
        let mut note = |completion: Completion| {
            if !causes.last().is_some_and(|last| last.is(&completion)) {
                causes.push(completion);
            }
        };
        for dispatch in &plan.dispatches {
            if let Some(index) = dispatch.clear {
                note(self.clear(&scratch[index]));
            }
            note(self.record(dispatch.work, &mut |batch| Command::Launch(self.prepare(dispatch, &resolve, batch))));
        }
    }

    fn prepare<'a>(
        &self,
        dispatch: &Dispatch,
        resolve: &dyn Fn(Resource) -> Option<&'a Rc<Buffer>>,
        batch: &mut Batch,
    ) -> Launch {
        let pipeline = self.pipeline(&dispatch.shader);
        batch.requires(&pipeline.compiled);
        let mut bindings = Vec::with_capacity(dispatch.bindings.len());
        for binding in &dispatch.bindings {
            if let Some(buffer) = resolve(binding.resource) {
                batch.uses(buffer);
                bindings.push((buffer.clone(), binding.bytes.clone()));
            }
        }
        let params_offset = batch.params.len();
        batch.params.extend_from_slice(&dispatch.params);
        let grid = dispatch::grid(dispatch.groups, self.profile.borrow().limits.max_groups_per_axis);
        Launch { pipeline, bindings, params_offset, grid }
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
            let (staging, storage, bytes) = (staging.clone(), storage.clone(), range.len());
            if mode == raw::MAP_READ {
                batch.maps.push((staging.clone(), mode, bytes));
                Command::Copy { from: storage, from_offset: range.start, to: staging, to_offset: 0, bytes }
            } else {
                batch.maps.push((staging.clone(), mode, staging.capacity));
                Command::Copy { from: staging, from_offset: 0, to: storage, to_offset: range.start, bytes }
            }
        })
    }

    /// For timing: runs the launches that are queued this many times.
    pub(super) fn repeat_launches(&self, times: usize) {
        self.batch.borrow_mut().reruns = times - 1;
    }

    /// Submits what is queued.
    pub fn flush(self: &Rc<Self>) {
        if self.batch.borrow().commands.is_empty() {
            return;
        }
        let mut batch = self.batch.take();
        let params = (!batch.params.is_empty()).then(|| self.acquire(Usage::Uniform, batch.params.len()));
        let submitted = self.scoped(&mut || {
            let mut encoder = self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
            if let Some(params) = &params {
                self.raw.queue().write_slice(params.as_js(), 0, &batch.params);
            }
            self.encode(&mut encoder, &batch, params.as_deref());
            self.queue.submit([encoder.finish()]);
            for (buffer, mode, bytes) in &batch.maps {
                buffer.mapped.replace(self.track(buffer.raw().map_async(*mode, 0, *bytes)));
            }
        });
        params.iter().for_each(|params| batch.requires(&params.allocated));
        batch.used.iter().for_each(|buffer| buffer.queued.set(false));
        batch.prerequisites.push(submitted);
        batch.completion.follow(Completion::all(batch.prerequisites));
    }

    fn encode(&self, encoder: &mut wgpu::CommandEncoder, batch: &Batch, params: Option<&Rc<Buffer>>) {
        for run in batch.commands.chunk_by(|one, next| matches!((one, next), (Command::Launch(_), Command::Launch(_))))
        {
            match &run[0] {
                Command::Write(buffer, values) => self.raw.queue().write_array(buffer.as_js(), 0, values.as_js()),
                Command::Clear(buffer) => encoder.clear_buffer(&buffer.inner, 0, None),
                Command::Copy { from, from_offset, to, to_offset, bytes } => {
                    encoder.copy_buffer_to_buffer(
                        &from.inner,
                        *from_offset as u64,
                        &to.inner,
                        *to_offset as u64,
                        *bytes as u64,
                    );
                }
                Command::Launch(_) => {
                    let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
                    let (mut pipeline, mut groups) = (None, Vec::with_capacity(run.len()));
                    for (index, command) in (0..=batch.reruns).flat_map(|_| run.iter().enumerate()) {
                        let (Command::Launch(launch), Some(params)) = (command, params) else { continue };
                        if pipeline.replace(Rc::as_ptr(&launch.pipeline)) != Some(Rc::as_ptr(&launch.pipeline)) {
                            pass.set_pipeline(&launch.pipeline.objects().0);
                        }
                        if index == groups.len() {
                            groups.push(self.bind(launch, params, &batch.completion));
                        }
                        pass.set_bind_group(0, &groups[index], &[]);
                        pass.dispatch_workgroups(launch.grid[0], launch.grid[1], launch.grid[2]);
                    }
                }
            }
        }
    }
}
