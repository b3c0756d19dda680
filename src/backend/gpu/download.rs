//! From GPU buffers to JavaScript, never through wasm memory.

use super::pool::{Buffer, PooledBuffer};
use super::{Gpu, raw};
use crate::core::error::Result;
use crate::host::{Completion, HostArray, ReadbackTarget, TimeSlice};
use std::{ops::Range, rc::Rc};

struct Chunk {
    staging: PooledBuffer,
    elements: usize,
    submitted: Completion,
}

/// Words on their way back. They are the buffers' contents as of their place in the queue.
pub struct Download {
    gpu: Rc<Gpu>,
    chunks: Vec<Chunk>,
}

impl Download {
    pub fn new(gpu: &Rc<Gpu>) -> Self {
        Self { gpu: gpu.clone(), chunks: Vec::new() }
    }

    /// Queues the copy of a range of words, to follow those appended before.
    pub fn append(&mut self, from: &Rc<Buffer>, words: Range<usize>) {
        let chunk = self.gpu.chunk_elements(words.len());
        for start in words.clone().step_by(chunk) {
            let elements = chunk.min(words.end - start);
            let staging = self.gpu.staging_for_read(elements * 4);
            let submitted = self.gpu.transfer(&staging, raw::MAP_READ, from, start * 4..(start + elements) * 4);
            self.chunks.push(Chunk { staging, elements, submitted });
        }
    }

    /// Hands over each chunk as it arrives, with its place among the words.
    pub async fn receive(self, take: &mut dyn FnMut(Range<usize>, &HostArray) -> Result) -> Result {
        let mut start = 0;
        for Chunk { mut staging, elements, submitted } in self.chunks {
            self.gpu.hasten(&submitted).await?;
            let mapped = staging.mapped.borrow().clone();
            self.gpu.hasten(&mapped).await?;
            let slice = TimeSlice::start().await;
            let taken = staging.use_mapping(elements, &mut |memory| take(start..start + elements, memory));
            drop(slice);
            self.gpu.unless_lost(taken).await?;
            staging.set_reusable(true);
            start += elements;
        }
        Ok(())
    }

    /// `causes` are the other completions that the words rest on.
    pub async fn receive_into(self, target: &ReadbackTarget<'_>, causes: Vec<Completion>) -> Result {
        let sound = Completion::all(causes);
        if let Some(mapped) = self.chunks.first().map(|first| first.staging.mapped.borrow().clone()) {
            target.prepare_during(&mapped).await?;
        }
        self.gpu.hasten(&sound).await?;
        let out = target.out.arrival().await?;
        self.receive(&mut |place, memory| out.scatter_from(&target.ranges, place, memory)).await
    }
}
