//! Runs parts on workers and on this thread. A worker has its own memory, and is sent copies. It keeps the sums of a
//! tile until the last stretch of k, so the tile of one that dies or dawdles is started again.

use crate::broadcast::Broadcast;
use crate::kernel_choice::choose_kernel;
use crate::store::{Seat, Store, send};
use std::ops::Range;
use tilemul_arithmetic::parts::{CpuParts, JobCost, Sharing, Threads};
use tilemul_core::error::Result;
use tilemul_core::layout::OUTPUT;
use tilemul_core::ranges::CopyRanges;
use tilemul_host::{TimeSlice, Workers, next_task, now};
use tilemul_rules::tiles::Tiles;

/// A worker is sent this many parts at a time, so that it has its next at hand. A mailbox has room for as many.
const IN_FLIGHT: usize = 2;
/// Once no tile is left to give out, a worker may take this many milliseconds more than four times the quickest part.
const PATIENCE: f64 = 50.0;
/// With its own share done, this thread polls shared memory for this many milliseconds before it sleeps. A worker that
/// takes longer may be waiting for this very core.
const POLLING: f64 = 1.0;
/// These are for a job in shared memory, and for one in a message.
pub const POLLED: JobCost = JobCost { busy: 1 << 15, least_shared: 1 << 19 };
const POSTED: JobCost = JobCost { busy: 1 << 19, least_shared: 1 << 23 };
/// Work of this many multiply-adds gains more from an early start of its workers than from this thread.
const LEAST_PATIENT_COST: u64 = 1 << 30;
/// Copying this many elements takes about a tenth of a millisecond.
const SMALL_PART_ELEMENTS: u64 = 1 << 17;

pub fn threads_of(workers: Option<&Workers>) -> Threads {
    workers.map_or(Threads::ONE, |workers| {
        let job_cost = if workers.pool.shares_memory() { POLLED } else { POSTED };
        Threads { count: workers.threads(), job_cost, ..Threads::ONE }
    })
}

/// A worker's share of the parts, by their numbers.
struct Share {
    seat: Seat,
    sent: Vec<usize>,
    unsent: Range<usize>,
    /// This is when the worker was taken on, or last replied.
    since: f64,
}

impl Drop for Share {
    fn drop(&mut self) {
        self.seat.worker.release();
    }
}

struct Run<'a> {
    parts: CpuParts<'a>,
    workers: Option<&'a Workers>,
    broadcast: Option<Broadcast<'a>>,
    seats: usize,
    shares: Vec<Share>,
    tiles: Tiles,
    /// These are the parts that this thread has claimed.
    own: Range<usize>,
    done: usize,
    /// A worker is late after this many milliseconds.
    deadline: f64,
    has_given_up: bool,
    is_patient: bool,
}

impl Run<'_> {
    fn parts_of(&self, tile: Option<usize>) -> Range<usize> {
        let stretches = self.parts.grid.stretches();
        tile.map_or(0..0, |tile| tile * stretches..(tile + 1) * stretches)
    }

    fn note_time(&mut self, milliseconds: f64) {
        if !self.has_given_up {
            self.deadline = self.deadline.min(4.0 * milliseconds + PATIENCE);
        }
    }

    /// Lets go of workers that have died or finished, and takes on free ones.
    fn update_shares(&mut self, workers: &Workers) {
        let stretches = self.parts.grid.stretches();
        let time = now();
        for index in (0..self.shares.len()).rev() {
            let Share { seat: Seat { worker, number }, sent, unsent, since } = &self.shares[index];
            let is_late =
                self.tiles.is_empty() && !sent.is_empty() && time - since > self.deadline && worker.is_silent();
            if is_late {
                // The tile may be slow for anybody, so the next to take it gets longer.
                (self.deadline, self.has_given_up) = (2.0 * self.deadline, true);
            }
            if is_late || worker.is_dead() {
                for part in sent.iter().copied().chain(unsent.clone().take(1)) {
                    if self.tiles.give_back(part / stretches) {
                        self.done -= part % stretches;
                    }
                }
            } else if !sent.is_empty() || !unsent.is_empty() || self.tiles.has_any_for(*number) {
                continue;
            }
            self.shares.swap_remove(index);
        }
        for number in 0..self.seats {
            if self.tiles.has_any_for(number)
                && self.shares.iter().all(|share| share.seat.number != number)
                && let Some(worker) = workers.pool.take(number)
            {
                let tile = self.tiles.take_for(number);
                let seat = Seat { number, worker };
                let unsent = self.parts_of(tile);
                self.shares.push(Share { seat, sent: Vec::new(), unsent, since: time });
            }
        }
    }

    /// Gives each worker that has this many parts another. Returns whether there was any.
    fn feed(&mut self, in_flight: usize, store: &dyn Store) -> Result<bool> {
        let mut has_sent = false;
        for index in 0..self.shares.len() {
            let Share { seat, sent, unsent, .. } = &self.shares[index];
            if sent.len() == in_flight && unsent.is_empty() && self.tiles.has_any_for(seat.number) {
                let tile = self.tiles.take_for(seat.number);
                self.shares[index].unsent = self.parts_of(tile);
            }
            let Share { seat, sent, unsent, .. } = &mut self.shares[index];
            if sent.len() == in_flight
                && let Some(number) = unsent.next()
            {
                sent.push(number);
                send(seat, &self.parts, number, store, &mut self.broadcast)?;
                has_sent = true;
                // Large parts are sent one in each step, so that the page has its turn between them.
                if self.parts.grid.largest().total_elements() > SMALL_PART_ELEMENTS {
                    break;
                }
            }
        }
        Ok(has_sent)
    }

    /// Takes in one reply, if there is one.
    fn receive(&mut self, store: &dyn Store) -> Result<bool> {
        let replied = self.shares.iter_mut().find_map(|share| share.seat.worker.receive().map(|reply| (share, reply)));
        let Some((share, reply)) = replied else { return Ok(false) };
        let part = self.parts.grid.part(share.sent.remove(0));
        let time = now();
        if part.last {
            store.scatter(&share.seat.worker, &CopyRanges::of(&part.layout, OUTPUT), &reply)?;
        }
        let waited = time - std::mem::replace(&mut share.since, time);
        self.note_time(waited);
        self.done += 1;
        Ok(true)
    }

    /// Returns false if there is nothing to do but wait.
    fn step(&mut self, store: &mut dyn Store) -> Result<bool> {
        store.checkpoint(self.done as f64 / self.parts.grid.count() as f64)?;
        if let Some(workers) = self.workers {
            self.update_shares(workers);
            for in_flight in 0..IN_FLIGHT {
                if self.feed(in_flight, store)? {
                    return Ok(true);
                }
            }
        }
        if store.clear()? || self.receive(store)? {
            return Ok(true);
        }
        // Workers that draw from one pile keep this thread busy with their copies.
        let awaits_workers = || self.is_patient && self.workers.is_some_and(|workers| workers.pool.is_starting());
        if self.own.is_empty() && (self.shares.is_empty() || self.tiles.are_dealt()) && !awaits_workers() {
            let tile = self.tiles.take_own();
            self.own = self.parts_of(tile);
        }
        let (Some(number), start) = (self.own.next(), now()) else { return Ok(false) };
        store.compute(&mut *self.parts.kernel, self.parts.grid.part(number))?;
        self.note_time(now() - start);
        self.done += 1;
        Ok(true)
    }
}

/// `cost` is the whole operation's.
pub async fn run_parts(parts: CpuParts<'_>, cost: u64, workers: Option<&Workers>, store: &mut dyn Store) -> Result {
    let count = parts.grid.count();
    let workers = workers.filter(|_| parts.sharing != Sharing::None);
    let tiles = count / parts.grid.stretches();
    let seats = workers.map_or(0, Workers::threads);
    let tiles = match parts.sharing {
        Sharing::Kept { threads, .. } => Tiles::dealt(tiles, threads),
        // With one part for each thread, this one would only wait.
        Sharing::Copies if count <= seats => Tiles::dealt(tiles, tiles),
        _ => Tiles::pooled(tiles),
    };
    let polls = tiles.are_dealt() && workers.is_some_and(|workers| workers.pool.shares_memory());
    parts.kernel.versions().inspect(|versions| choose_kernel(versions, cost));
    workers.inspect(|workers| workers.expect(cost));
    let shares = Vec::new();
    let deadline = f64::INFINITY;
    let broadcast = workers.and_then(Broadcast::take);
    let mut run = Run {
        parts,
        workers,
        broadcast,
        seats,
        shares,
        tiles,
        own: 0..0,
        done: 0,
        deadline,
        has_given_up: false,
        is_patient: cost >= LEAST_PATIENT_COST,
    };
    let mut idle_since = None;
    while run.done < count {
        let slice = if store.is_urgent() { TimeSlice::at_once() } else { TimeSlice::start().await };
        let (false, Some(workers)) = (run.step(store)?, workers) else {
            idle_since = None;
            continue;
        };
        if polls && now() - *idle_since.get_or_insert_with(now) < POLLING {
            continue;
        }
        drop(slice);
        if store.prepare()? { next_task().await } else { workers.next_change().await }
    }
    Ok(())
}
