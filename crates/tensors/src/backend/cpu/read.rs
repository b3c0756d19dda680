//! Copies a tensor's words to an array, at once if they are few and at hand.

use super::queue::{Queue, READ_WORDS, Step};
use super::words::{is_queued, words};
use crate::backend::interface::{Buffer, READ_AT_ONCE, Read};
use std::{ops::Range, rc::Rc};
use tilemul_core::error::Result;
use tilemul_core::ranges::CopyRanges;
use tilemul_host::{Completion, HostArray, Pending, TimeSlice};

pub struct Copying {
    queue: Rc<Queue>,
    out: HostArray,
    may_clobber: bool,
    filled: usize,
    /// These had to wait. One that has a place stays out of `out` until it is known to be good.
    queued: Vec<(Option<CopyRanges>, Rc<HostArray>, Completion)>,
}

impl Copying {
    pub fn new(queue: Rc<Queue>, out: HostArray, may_clobber: bool) -> Self {
        Self { queue, out, may_clobber, filled: 0, queued: Vec::new() }
    }
}

impl Read for Copying {
    fn append(&mut self, from: &dyn Buffer, range: Range<usize>) -> Result {
        let place = CopyRanges::contiguous(self.filled, range.len());
        self.filled += range.len();
        if !is_queued(from) && self.filled <= READ_AT_ONCE {
            return self.out.scatter(&place, &words(from).to_read()?[range]);
        }
        // Words that nothing has yet to compute are known to be good.
        let is_direct = self.may_clobber || !is_queued(from);
        let part = if is_direct {
            self.out.subarray(self.filled - range.len()..self.filled)?
        } else {
            HostArray::allocate(range.len())?
        };
        let part = Rc::new(part);
        let done = self.queue.push(Step::Read(words(from).clone(), range, Rc::downgrade(&part)));
        self.queued.push(((!is_direct).then_some(place), part, done));
        Ok(())
    }

    fn finish(self: Box<Self>, causes: Vec<Completion>) -> Pending<'static, HostArray> {
        Box::pin(async move {
            Completion::all(causes).wait().await?;
            for (place, part, done) in &self.queued {
                done.wait().await?;
                let Some((place, length)) = place.as_ref().map(|place| (place, place.elements())) else { continue };
                for start in (0..length).step_by(READ_WORDS) {
                    let (_slice, end) = (TimeSlice::start().await, length.min(start + READ_WORDS));
                    self.out.scatter_from(place, start..end, &part.subarray(start..end)?)?;
                }
            }
            Ok(self.out.clone())
        })
    }
}

impl Drop for Copying {
    fn drop(&mut self) {
        if self.queued.iter().any(|(.., done)| done.is_pending()) {
            self.queue.has_garbage.set(true);
        }
    }
}
