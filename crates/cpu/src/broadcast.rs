//! Copies of inputs that several jobs need. In shared memory each is made once, and every worker reads that one.

use tilemul_core::error::Result;
use tilemul_core::ranges::CopyRanges;
use tilemul_host::{HostArray, Workers};

/// A copy of fewer words is sooner made again than looked up.
const LEAST_WORDS: usize = 1 << 12;

/// One operation at a time has the workers' broadcast memory. A worker that has been given up on may read it after
/// that, which does no harm, since its reply is dropped.
pub struct Broadcast<'a> {
    workers: &'a Workers,
    memory: HostArray,
    /// Each copy has its input, its runs there, and its start in the memory.
    copies: Vec<(usize, CopyRanges, usize)>,
    used: usize,
}

impl<'a> Broadcast<'a> {
    pub fn take(workers: &'a Workers) -> Option<Self> {
        Some(Self { memory: workers.take_broadcast()?, workers, copies: Vec::new(), used: 0 })
    }

    /// Gives where a copy starts, unless it is small or finds no room. `gather` makes a new one.
    pub fn find(
        &mut self,
        (input, ranges): (usize, &CopyRanges),
        words: usize,
        gather: &dyn Fn(&HostArray) -> Result,
    ) -> Result<Option<usize>> {
        if let Some(&(.., start)) = self.copies.iter().find(|(own, known, _)| *own == input && known == ranges) {
            return Ok(Some(start));
        }
        let start = self.used;
        if words < LEAST_WORDS || (start + words) as u64 > self.memory.length() {
            return Ok(None);
        }
        gather(&self.memory.subarray(start..start + words)?)?;
        self.copies.push((input, ranges.clone(), start));
        self.used += words;
        Ok(Some(start))
    }
}

impl Drop for Broadcast<'_> {
    fn drop(&mut self) {
        self.workers.pool.release_broadcast();
    }
}
