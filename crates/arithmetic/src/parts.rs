//! How the CPU runs an operation: in parts, between which the page has its turn, and which threads may share.

use std::sync::atomic::AtomicBool;
use tilemul_core::error::Result;
use tilemul_core::layout::{Layout, OUTPUT};
use tilemul_core::memory::{Reader, Writer};
use tilemul_core::partition::{Part, Partition};

/// A part of work that mostly moves values has this many results, which stay in the L2 cache.
pub const PART_ELEMENTS: usize = 1 << 16;
/// These limit the elements of a shared part's result, and of all its operands together.
pub const MAX_OUTPUTS: usize = 1 << 18;
pub const MAX_ELEMENTS: usize = 1 << 20;
/// With a lower cost for each element, the one thread that copies would take as long as it would to compute.
pub const LEAST_INTENSITY: u64 = 12;

/// What it costs to have a worker compute a part, in multiply-adds.
#[derive(Clone, Copy, Debug)]
pub struct JobCost {
    /// Sending a job and taking in its reply keeps the calling thread busy for this long.
    pub busy: u64,
    /// A smaller operation is over too soon to make up for the time that a job spends on its way.
    pub least_shared: u64,
}

/// The threads that an operation is cut for. Its bits must not depend on any of this.
#[derive(Clone, Copy, Debug)]
pub struct Threads {
    pub count: usize,
    pub job_cost: JobCost,
    /// Whether workers may keep their shares of an input for the next call.
    pub may_keep: bool,
    /// Whether even the calling thread works on copies of each part's operands.
    pub is_copied: bool,
}

impl Threads {
    pub const ONE: Self =
        Self { count: 1, job_cost: JobCost { busy: 1, least_shared: 0 }, may_keep: false, is_copied: false };

    /// Gives the number of threads with which an operation ends soonest. The calling thread's share falls with that
    /// number while its time on jobs grows with it, so the best is a square root.
    pub fn useful(self, cost: u64) -> usize {
        let JobCost { busy, least_shared } = self.job_cost;
        if cost < least_shared { 1 } else { (((cost / busy) as f64).sqrt() as usize).clamp(1, self.count) }
    }

    pub fn share(self, cost: u64) -> u64 {
        cost.div_ceil(self.useful(cost) as u64)
    }

    /// Shares parts by copying, if they are worth their copies. The costs are the operation's and its largest part's.
    pub fn sharing(self, grid: &Partition, cost: u64, part_cost: u64) -> Sharing {
        let is_intense = part_cost >= LEAST_INTENSITY * grid.largest().total_elements();
        let pays = self.useful(cost) > 1 && grid.count() > grid.stretches() && is_intense;
        if pays && fits_a_job(grid.largest()) { Sharing::Copies } else { Sharing::None }
    }
}

pub fn fits_a_job(part: &Layout) -> bool {
    part.elements(OUTPUT) <= MAX_OUTPUTS && part.total_elements() <= MAX_ELEMENTS as u64
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// The calling thread takes every part, in order.
    None,
    /// Any worker may be sent any tile, with copies of its inputs.
    Copies,
    /// The tiles are dealt out to so many threads, each of which keeps its tiles of this input.
    Kept { input: usize, threads: usize },
}

/// Computes parts. A tile is the parts that differ only along k, and one kernel is given them in order, so it may
/// carry a state from each to the next.
pub trait Kernel {
    /// The operands are whole, or else dense copies with a layout to match.
    fn compute(&mut self, part: &Part, inputs: &[Option<Reader>], output: &mut Writer) -> Result;

    /// A kernel that is shared adds the words from which a worker makes its twin.
    fn describe(&self, _words: &mut Vec<u32>) {}

    fn versions(&self) -> Option<&'static Versions> {
        None
    }
}

impl<Function: FnMut(&Part, &[Option<Reader>], &mut Writer) -> Result> Kernel for Function {
    fn compute(&mut self, part: &Part, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        self(part, inputs, output)
    }
}

/// Two versions of a kernel that give the same bits.
pub struct Versions {
    pub names: [&'static str; 2],
    pub uses_second: &'static AtomicBool,
    /// Runs the version in use for some tens of microseconds.
    pub exercise: fn() -> Result,
}

/// An operation in parts of at most a few milliseconds.
pub struct CpuParts<'a> {
    pub grid: Partition<'a>,
    pub kernel: Box<dyn Kernel + 'a>,
    pub sharing: Sharing,
}

impl<'a> CpuParts<'a> {
    /// Keeps the work on the calling thread, which suits any that takes no longer than copying its operands would.
    pub fn unshared(
        grid: Partition<'a>,
        kernel: impl FnMut(&Part, &[Option<Reader>], &mut Writer) -> Result + 'a,
    ) -> Self {
        Self { grid, kernel: Box::new(kernel), sharing: Sharing::None }
    }
}
