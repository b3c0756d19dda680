//! Commands as plain data, and the one command buffer that they become.

use crate::bind_groups::BindGroups;
use crate::buffer::Buffer;
use crate::device::Device;
use crate::pipelines::Pipeline;
use std::{ops::Range, rc::Rc};
use tilemul_host::{Completion, HostArray};

pub struct Launch {
    pub pipeline: Rc<Pipeline>,
    /// These are places in the batch's own lists.
    pub bindings: Range<usize>,
    pub params_offset: u32,
    pub grid: [u32; 3],
}

pub enum Command {
    Launch(Launch),
    Copy {
        from: Rc<Buffer>,
        from_offset: usize,
        to: Rc<Buffer>,
        to_offset: usize,
        bytes: usize,
    },
    Import {
        from: wgpu::Buffer,
        offset: u64,
        to: Rc<Buffer>,
        bytes: usize,
    },
    Clear(Rc<Buffer>),
    /// A write takes effect ahead of the whole batch, so no earlier command may use its buffer.
    Write(Rc<Buffer>, HostArray),
}

/// A staging buffer to be mapped once its batch is submitted.
pub struct Map {
    pub buffer: Rc<Buffer>,
    pub mode: u32,
    pub bytes: usize,
}

#[derive(Default)]
pub struct Batch {
    /// Batches count from 1, in the order of submission.
    pub number: u64,
    pub commands: Vec<Command>,
    pub bindings: Vec<(Rc<Buffer>, Range<usize>)>,
    pub params: Vec<u8>,
    pub maps: Vec<Map>,
    /// These are allocations and compilations, whose failure explains more than the submit's does.
    pub prerequisites: Vec<Completion>,
    /// The batch is held back until these have compiled.
    pub compiling: Vec<Rc<Pipeline>>,
    pub work: u64,
    /// The tuner has the launches run this many more times.
    pub reruns: usize,
    /// Whether someone waits for the proof that this batch and the work before it ran.
    pub wants_proof: bool,
    /// A batch that uses a buffer which the application holds cannot be held back.
    pub is_urgent: bool,
    /// This succeeds if the browser raised no error.
    pub accepted: Completion,
    /// This succeeds once the batch is also proved to have run.
    pub completion: Completion,
}

pub fn copy(encoder: &mut wgpu::CommandEncoder, from: (&Buffer, usize), to: (&Buffer, usize), bytes: usize) {
    encoder.copy_buffer_to_buffer(&from.0.inner, from.1 as u64, &to.0.inner, to.1 as u64, bytes as u64);
}

impl Batch {
    pub fn requires(&mut self, completion: &Completion) {
        if !completion.has_succeeded() {
            self.prerequisites.push(completion.clone());
        }
    }

    pub fn uses(&mut self, buffer: &Buffer) {
        if buffer.last_batch.replace(self.number) != self.number {
            self.requires(&buffer.allocated);
            self.is_urgent |= buffer.is_lent.get();
        }
    }

    pub fn uses_pipeline(&mut self, pipeline: &Rc<Pipeline>) {
        if !pipeline.compiled.has_succeeded() && !self.compiling.iter().any(|other| Rc::ptr_eq(other, pipeline)) {
            self.requires(&pipeline.compiled);
            self.compiling.push(pipeline.clone());
        }
    }

    pub fn is_empty(&self) -> bool {
        self.commands.is_empty() && !self.wants_proof
    }

    pub fn encode(
        &self,
        device: &Device,
        groups: &mut BindGroups,
        params: &Rc<Buffer>,
        encoder: &mut wgpu::CommandEncoder,
    ) {
        let are_launches =
            |one: &Command, next: &Command| matches!((one, next), (Command::Launch(_), Command::Launch(_)));
        for commands in self.commands.chunk_by(are_launches) {
            match &commands[0] {
                Command::Write(buffer, values) => device.raw.queue().write_array(buffer.as_js(), 0, values.as_js()),
                Command::Clear(buffer) => encoder.clear_buffer(&buffer.inner, 0, None),
                Command::Copy { from, from_offset, to, to_offset, bytes } => {
                    copy(encoder, (from, *from_offset), (to, *to_offset), *bytes)
                }
                Command::Import { from, offset, to, bytes } => {
                    encoder.copy_buffer_to_buffer(from, *offset, &to.inner, 0, *bytes as u64)
                }
                Command::Launch(_) => self.encode_pass(commands, device, groups, params, encoder),
            }
        }
    }

    fn encode_pass(
        &self,
        launches: &[Command],
        device: &Device,
        groups: &mut BindGroups,
        params: &Rc<Buffer>,
        encoder: &mut wgpu::CommandEncoder,
    ) {
        let (mut pass, mut current) = (encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default()), None);
        for command in (0..=self.reruns).flat_map(|_| launches) {
            let Command::Launch(Launch { pipeline, bindings, params_offset, grid }) = command else { continue };
            // A pipeline that has failed fails the batch too, as one of its prerequisites.
            let Some((inner, layout)) = pipeline.objects(device) else { continue };
            if current.replace(Rc::as_ptr(pipeline)) != Some(Rc::as_ptr(pipeline)) {
                pass.set_pipeline(inner);
            }
            let bindings = &self.bindings[bindings.clone()];
            let group = groups.get(&device.inner, (pipeline.signature, layout), params, bindings, &self.accepted);
            pass.set_bind_group(0, &group.inner, &[*params_offset]);
            pass.dispatch_workgroups(grid[0], grid[1], grid[2]);
        }
    }
}
