//! Commands as plain data, and the one command buffer that they become.

use super::Gpu;
use super::bind::Launch;
use super::pool::Buffer;
use crate::host::{Completion, HostArray};
use std::rc::Rc;

pub enum Command {
    Launch(Launch),
    Copy {
        from: Rc<Buffer>,
        from_offset: usize,
        to: Rc<Buffer>,
        to_offset: usize,
        bytes: usize,
    },
    /// From a buffer of the application.
    Import {
        from: wgpu::Buffer,
        offset: u64,
        to: Rc<Buffer>,
        bytes: usize,
    },
    Clear(Rc<Buffer>),
    /// Takes effect ahead of the whole batch, so no earlier command may use the buffer.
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
    /// Counts from 1, in the order of submission.
    pub number: u64,
    pub commands: Vec<Command>,
    pub params: Vec<u8>,
    pub maps: Vec<Map>,
    /// Allocations and compilations, whose failure explains more than the submit's does.
    pub prerequisites: Vec<Completion>,
    pub work: u64,
    /// How many more times the launches run.
    pub reruns: usize,
    /// Someone waits for the proof that this and the work before it ran.
    pub wants_audit: bool,
    /// It uses a buffer that the application holds, and so cannot be held back.
    pub is_urgent: bool,
    /// The browser raised no error. `completion` also needs the proof that it ran.
    pub accepted: Completion,
    pub completion: Completion,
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

    pub fn is_empty(&self) -> bool {
        self.commands.is_empty() && !self.wants_audit
    }
}

pub fn copy(encoder: &mut wgpu::CommandEncoder, from: (&Buffer, usize), to: (&Buffer, usize), bytes: usize) {
    encoder.copy_buffer_to_buffer(&from.0.inner, from.1 as u64, &to.0.inner, to.1 as u64, bytes as u64);
}

impl Gpu {
    pub(super) fn encode(&self, encoder: &mut wgpu::CommandEncoder, batch: &Batch, params: &Rc<Buffer>) {
        for run in batch.commands.chunk_by(|one, next| matches!((one, next), (Command::Launch(_), Command::Launch(_))))
        {
            match &run[0] {
                Command::Write(buffer, values) => self.raw.queue().write_array(buffer.as_js(), 0, values.as_js()),
                Command::Clear(buffer) => encoder.clear_buffer(&buffer.inner, 0, None),
                Command::Copy { from, from_offset, to, to_offset, bytes } => {
                    copy(encoder, (from, *from_offset), (to, *to_offset), *bytes)
                }
                Command::Import { from, offset, to, bytes } => {
                    encoder.copy_buffer_to_buffer(from, *offset, &to.inner, 0, *bytes as u64)
                }
                Command::Launch(_) => {
                    let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
                    let (mut pipeline, mut groups) = (None, Vec::with_capacity(run.len()));
                    for _ in 0..=batch.reruns {
                        for (index, command) in run.iter().enumerate() {
                            let Command::Launch(launch) = command else { continue };
                            if pipeline.replace(Rc::as_ptr(&launch.pipeline)) != Some(Rc::as_ptr(&launch.pipeline)) {
                                pass.set_pipeline(&launch.pipeline.objects().0);
                            }
                            if index == groups.len() {
                                groups.push(self.bind(launch, params, &batch.accepted));
                            }
                            pass.set_bind_group(0, &groups[index], &[]);
                            pass.dispatch_workgroups(launch.grid[0], launch.grid[1], launch.grid[2]);
                        }
                    }
                }
            }
        }
    }
}
