//! Runs blocks on workers, or on this thread while there are none. A worker has its own memory, and is sent copies.
//! It keeps the sums of a tile until the last stretch of k, so the tile of one that dies is started again.

use super::kernel_choice::choose_kernel;
use crate::core::blocks::{Block, Blocks};
use crate::core::error::Result;
use crate::core::layout::OUTPUT;
use crate::core::ranges::{CopyRanges, packed};
use crate::host::{HostArray, TimeSlice, Worker, Workers, next_task};
use crate::ops::matmul::Matmul;
use crate::ops::matmul::cpu::blocks::is_shareable;
use crate::ops::matmul::cpu::job::{HEADER_WORDS, Header};
use crate::ops::operation::Streamable;
use std::{any::Any, ops::Range};

/// So that a worker has its next block at hand.
const IN_FLIGHT: usize = 2;

/// Where an operation's operands lie.
pub trait Store {
    /// Fills `to` with a dense copy of part of an input.
    fn gather(&self, worker: &Worker, input: usize, ranges: &CopyRanges, to: &HostArray) -> Result;
    fn scatter(&self, worker: &Worker, ranges: &CopyRanges, from: &HostArray) -> Result;
    /// On this thread, which takes the blocks of a tile in order, and one tile at a time.
    fn compute(&mut self, block: Block) -> Result;
    /// Makes a little of the result ready while this thread waits. Returns whether there was any to do.
    fn prepare(&self) -> Result<bool> {
        Ok(false)
    }

    /// Is told the fraction done before each step. An error stops the work.
    fn checkpoint(&self, done: f64) -> Result;
}

/// A worker, with the numbers of its blocks.
struct Lane {
    worker: Worker,
    sent: Vec<usize>,
    unsent: Range<usize>,
}

impl Drop for Lane {
    fn drop(&mut self) {
        self.worker.release();
    }
}

fn send(worker: &Worker, product: &Matmul, block: Block, store: &dyn Store) -> Result {
    let Some(job) = worker.buffer(HEADER_WORDS + block.layout.total_elements() as usize) else { return Ok(()) };
    let header = [Header::of(&product.block(Block { layout: packed(&block.layout), ..block }))];
    job.set(0, bytemuck::cast_slice(&header));
    let mut words = HEADER_WORDS;
    for input in (0..OUTPUT).filter(|&input| block.layout.offsets[input].is_some()) {
        let ranges = CopyRanges::of(&block.layout, input);
        store.gather(worker, input, &ranges, &job.part(words..words + ranges.elements())?)?;
        words += ranges.elements();
    }
    worker.send(job.as_js(), words, if block.last { block.layout.outputs() } else { 0 });
    Ok(())
}

struct Sharing<'a> {
    blocks: &'a Blocks<'a>,
    helped: Option<(&'a Matmul, &'a Workers)>,
    lanes: Vec<Lane>,
    /// This thread's blocks.
    own: Range<usize>,
    /// The first tile that nobody has had, and those whose worker died.
    fresh: usize,
    abandoned: Vec<usize>,
    done: usize,
}

impl Sharing<'_> {
    fn has_tiles(&self) -> bool {
        !self.abandoned.is_empty() || self.fresh * self.blocks.stretches() < self.blocks.count()
    }

    fn claim(&mut self) -> Range<usize> {
        let tile = self.abandoned.pop().unwrap_or_else(|| {
            self.fresh += 1;
            self.fresh - 1
        });
        tile * self.blocks.stretches()..(tile + 1) * self.blocks.stretches()
    }

    /// Lets go of workers that have died or finished, and takes on free ones.
    fn update_lanes(&mut self, workers: &Workers) {
        let stretches = self.blocks.stretches();
        for index in (0..self.lanes.len()).rev() {
            let Lane { worker, sent, unsent } = &self.lanes[index];
            if worker.is_dead() {
                for block in sent.iter().copied().chain(unsent.clone().take(1)) {
                    if !self.abandoned.contains(&(block / stretches)) {
                        self.abandoned.push(block / stretches);
                        self.done -= block % stretches;
                    }
                }
            } else if !sent.is_empty() || !unsent.is_empty() {
                continue;
            }
            self.lanes.swap_remove(index);
        }
        while self.has_tiles()
            && let Some(worker) = workers.take()
        {
            let unsent = self.claim();
            self.lanes.push(Lane { worker, sent: Vec::new(), unsent });
        }
    }

    /// Sends or receives one block, if there is one.
    fn serve_workers(&mut self, product: &Matmul, store: &dyn Store) -> Result<bool> {
        for in_flight in 0..IN_FLIGHT {
            let has_tiles = self.has_tiles();
            let is_hungry = |lane: &Lane| lane.sent.len() == in_flight && (has_tiles || !lane.unsent.is_empty());
            let Some(index) = self.lanes.iter().position(is_hungry) else { continue };
            if self.lanes[index].unsent.is_empty() {
                self.lanes[index].unsent = self.claim();
            }
            let Lane { worker, sent, unsent } = &mut self.lanes[index];
            sent.extend(unsent.next());
            return send(worker, product, self.blocks.block(unsent.start - 1), store).map(|()| true);
        }
        for lane in &mut self.lanes {
            let Some(reply) = lane.worker.receive() else { continue };
            let block = self.blocks.block(lane.sent.remove(0));
            if block.last {
                store.scatter(&lane.worker, &CopyRanges::of(&block.layout, OUTPUT), &reply)?;
            }
            self.done += 1;
            return Ok(true);
        }
        Ok(false)
    }

    /// Returns false if there is nothing to do but wait.
    fn step(&mut self, store: &mut dyn Store) -> Result<bool> {
        store.checkpoint(self.done as f64 / self.blocks.count() as f64)?;
        if let Some((product, workers)) = self.helped {
            self.update_lanes(workers);
            if self.serve_workers(product, store)? {
                return Ok(true);
            }
        }
        if self.own.is_empty() && self.lanes.is_empty() {
            self.own = self.claim();
        }
        let Some(index) = self.own.next() else { return Ok(false) };
        self.done += 1;
        store.compute(self.blocks.block(index)).map(|()| true)
    }
}

pub async fn run_blocks(
    blocks: &Blocks<'_>,
    operation: &dyn Streamable,
    workers: Option<&Workers>,
    store: &mut dyn Store,
) -> Result {
    let product = (operation as &dyn Any).downcast_ref::<Matmul>().filter(|product| is_shareable(&product.layout));
    let helped = product.zip(workers).filter(|_| blocks.count() > blocks.stretches());
    if let Some(product) = product {
        choose_kernel(product.layout.multiply_adds());
    }
    if let Some((product, workers)) = helped {
        workers.expect(product.layout.multiply_adds() as f64);
    }
    let mut sharing =
        Sharing { blocks, helped, lanes: Vec::new(), own: 0..0, fresh: 0, abandoned: Vec::new(), done: 0 };
    while sharing.done < blocks.count() {
        let slice = TimeSlice::start().await;
        if let (false, Some(workers)) = (sharing.step(store)?, workers) {
            drop(slice);
            if store.prepare()? { next_task().await } else { workers.next_change().await }
        }
    }
    Ok(())
}
