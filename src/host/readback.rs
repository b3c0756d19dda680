//! Where a result will land. A new array gets its memory at the first write, which takes longer than the copy
//! itself, so time spent waiting for the GPU goes into that.

use super::event_loop::{next_microtask, next_task};
use super::{Completion, HostArray};
use crate::core::error::Result;
use crate::core::ranges::CopyRanges;
use std::cell::Cell;

/// Touching this many takes about half a millisecond.
const TOUCH_ELEMENTS: usize = 1 << 18;

pub struct ReadbackTarget<'a> {
    pub out: &'a HostArray,
    pub ranges: CopyRanges,
    touched: Cell<usize>,
}

impl<'a> ReadbackTarget<'a> {
    /// `out` keeps its contents until the result arrives, unless it is `spoilable`.
    pub fn new(out: &'a HostArray, ranges: CopyRanges, spoilable: bool) -> Self {
        Self { out, touched: Cell::new(if spoilable { 0 } else { ranges.elements() }), ranges }
    }

    /// Returns when the completion is in, or when nothing is left to do.
    pub async fn prepare_during(&self, wait: &Completion) -> Result {
        // Chromium sends its commands on at the end of a microtask.
        next_microtask().await;
        let elements = self.ranges.elements();
        while wait.is_pending() && self.touched.get() < elements {
            let end = elements.min(self.touched.get() + TOUCH_ELEMENTS);
            self.out.touch(&self.ranges, self.touched.replace(end)..end)?;
            if end < elements {
                next_task().await;
            }
        }
        Ok(())
    }
}
