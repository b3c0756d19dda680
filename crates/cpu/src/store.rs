//! Where an operation's operands lie, and how a part of it is sent to a worker.

use crate::broadcast::Broadcast;
use tilemul_arithmetic::job::{self, Source};
use tilemul_arithmetic::parts::{CpuParts, Kernel};
use tilemul_core::error::Result;
use tilemul_core::layout::OUTPUT;
use tilemul_core::partition::Part;
use tilemul_core::ranges::CopyRanges;
use tilemul_host::{HostArray, Worker};

/// A worker, in its place among them.
pub struct Seat {
    pub number: usize,
    pub worker: Worker,
}

pub trait Store {
    /// Says how a worker gets an input of the part with this number, unless the input was not given. A store that has
    /// copies kept takes them as sent from here on, so its `gather` must not fail.
    fn source(&self, _seat: &Seat, _part: usize, _input: usize, _ranges: &CopyRanges) -> Option<Source> {
        Some(Source::FLOATS)
    }

    /// Gives the copies that a worker may drop, and does not give them again.
    fn take_forgotten(&self, _seat: &Seat) -> Vec<u32> {
        Vec::new()
    }

    /// Fills `to` with a dense copy of part of an input.
    fn gather(&self, worker: &Worker, input: usize, ranges: &CopyRanges, to: &HostArray) -> Result;

    fn scatter(&self, worker: &Worker, ranges: &CopyRanges, from: &HostArray) -> Result;

    /// Computes a part on this thread.
    fn compute(&mut self, kernel: &mut dyn Kernel, part: Part) -> Result;

    /// Clears a little of the result's memory, all of which comes before any result. Returns whether any was left.
    fn clear(&self) -> Result<bool> {
        Ok(false)
    }

    /// Makes a little of the result ready while this thread waits. Returns whether there was any to do.
    fn prepare(&self) -> Result<bool> {
        Ok(false)
    }

    /// Whether the work must go on without giving the page its turn.
    fn is_urgent(&self) -> bool {
        false
    }

    /// Takes the fraction done before each step. An error stops the work.
    fn checkpoint(&self, done: f64) -> Result;
}

pub fn send(
    seat: &Seat,
    CpuParts { grid, kernel, .. }: &CpuParts,
    number: usize,
    store: &dyn Store,
    broadcast: &mut Option<Broadcast>,
) -> Result {
    let mut part = grid.part(number);
    let mut sources = [Source::FLOATS; OUTPUT];
    let mut sent = Vec::new();
    for (input, source) in sources.iter_mut().enumerate() {
        let Some(ranges) = part.layout.offsets[input].map(|_| CopyRanges::of(&part.layout, input)) else { continue };
        match store.source(seat, number, input, &ranges) {
            Some(own) => *source = own,
            None => part.layout.remove(input),
        }
        if source.is_sent && part.layout.offsets[input].is_some() {
            sent.push((input, source.words(ranges.elements()), ranges));
        }
    }
    let header = job::header(&part, &sources, &store.take_forgotten(seat), &**kernel);
    let results = if part.last { part.layout.elements(OUTPUT) } else { 0 };
    let words = header.len() + sent.iter().map(|(_, words, _)| words).sum::<usize>();
    let Some(job) = seat.worker.buffer(words.max(results)) else { return Ok(()) };
    job.set(0, bytemuck::cast_slice(&header));
    let mut start = header.len();
    for (input, words, ranges) in sent {
        let gather = |copy: &HostArray| store.gather(&seat.worker, input, &ranges, copy);
        // A copy that is kept would outlast the broadcast, and so must not be read from there too late.
        let broadcast = broadcast.as_mut().filter(|_| grid.repeats(input) && sources[input].kept_as.is_none());
        match broadcast.map_or(Ok(None), |broadcast| broadcast.find((input, &ranges), words, &gather))? {
            Some(from) => seat.worker.leave_gap(start, from, words),
            None => gather(&job.subarray(start..start + words)?)?,
        }
        start += words;
    }
    seat.worker.send(job.as_js(), words, results);
    Ok(())
}
