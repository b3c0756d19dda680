//! Copies from GPU buffers to JavaScript, never through wasm memory.

use crate::buffer::Buffer;
use crate::pool::PooledBuffer;
use crate::submitter::Submitter;
use std::{ops::Range, rc::Rc};
use tilemul_core::error::Result;
use tilemul_host::{Completion, HostArray, ReadbackTarget, TimeSlice};

struct Chunk {
    staging: PooledBuffer,
    elements: usize,
    submitted: Completion,
}

/// Words on their way back. They are the buffers' contents as of their place in the queue.
pub struct Download {
    submitter: Rc<Submitter>,
    chunks: Vec<Chunk>,
}

impl Download {
    pub fn new(submitter: &Rc<Submitter>) -> Self {
        Self { submitter: submitter.clone(), chunks: Vec::new() }
    }

    /// Queues the copy of a range of words, to follow those appended before.
    pub fn append(&mut self, from: &Rc<Buffer>, words: Range<usize>) {
        let chunk = self.submitter.chunk_elements(words.len());
        for start in words.clone().step_by(chunk) {
            let elements = chunk.min(words.end - start);
            let staging = self.submitter.staging_for_read(elements * 4);
            let submitted = self.submitter.transfer(&staging, from, start * 4..(start + elements) * 4);
            self.chunks.push(Chunk { staging, elements, submitted });
        }
    }

    /// Hands over each chunk as it arrives, with its place among the words.
    pub async fn receive(self, take: &mut dyn FnMut(Range<usize>, &HostArray) -> Result) -> Result {
        let mut start = 0;
        for Chunk { mut staging, elements, submitted } in self.chunks {
            self.submitter.poller.wait(&submitted).await?;
            let mapped = staging.mapping();
            self.submitter.poller.wait(&mapped).await?;
            let slice = TimeSlice::start().await;
            let taken = staging.use_mapping(elements, &mut |memory| take(start..start + elements, memory));
            drop(slice);
            self.submitter.device.unless_lost(taken).await?;
            staging.is_reusable = true;
            start += elements;
        }
        Ok(())
    }

    /// `causes` are the other completions that the words rest on.
    pub async fn receive_into(self, target: &ReadbackTarget<'_>, causes: Vec<Completion>) -> Result {
        let sound = Completion::all(causes);
        if let Some(mapped) = self.chunks.first().map(|first| first.staging.mapping()) {
            target.prepare_during(&mapped).await?;
        }
        self.submitter.poller.wait(&sound).await?;
        let out = target.out.arrival().await?;
        self.receive(&mut |place, memory| out.scatter_from(&target.ranges, place, memory)).await
    }
}
