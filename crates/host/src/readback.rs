//! Where a result will land. A new array gets its memory at the first write, which takes longer than the copy
//! itself, so time spent waiting for the GPU goes into that.

use crate::event_loop::{next_microtask, next_task};
use crate::{Completion, HostArray};
use js_sys::Promise;
use std::cell::{Cell, OnceCell};
use tilemul_core::error::{Result, error};
use tilemul_core::ranges::CopyRanges;
use wasm_bindgen_futures::JsFuture;

/// Touching this many takes about half a millisecond.
const TOUCH_ELEMENTS: usize = 1 << 18;

/// A result's array, or the promise of one that a worker is faulting in.
pub struct ResultArray {
    array: OnceCell<HostArray>,
    promise: Option<Promise>,
}

impl From<HostArray> for ResultArray {
    fn from(array: HostArray) -> Self {
        Self { array: array.into(), promise: None }
    }
}

impl ResultArray {
    pub fn promised(promise: Promise) -> Self {
        Self { array: OnceCell::new(), promise: Some(promise) }
    }

    pub async fn arrival(&self) -> Result<HostArray> {
        if let (None, Some(promise)) = (self.array.get(), &self.promise)
            && let Ok(array) = JsFuture::from(promise.clone()).await
        {
            let _ = self.array.set(HostArray::new("the result", array));
        }
        self.array.get().cloned().ok_or_else(|| error!(OutOfMemory, "no memory for the result"))
    }
}

pub struct ReadbackTarget<'a> {
    pub out: &'a ResultArray,
    pub ranges: CopyRanges,
    touched: Cell<usize>,
}

impl<'a> ReadbackTarget<'a> {
    /// `out` keeps its contents until the result arrives, unless it is `may_clobber`.
    pub fn new(out: &'a ResultArray, ranges: CopyRanges, may_clobber: bool) -> Self {
        Self { out, touched: Cell::new(if may_clobber { 0 } else { ranges.elements() }), ranges }
    }

    /// Returns when the completion is in, or when nothing is left to do.
    pub async fn prepare_during(&self, wait: &Completion) -> Result {
        // Chromium sends its commands on at the end of a microtask.
        next_microtask().await;
        let (Some(out), None) = (self.out.array.get(), &self.out.promise) else { return Ok(()) };
        let elements = self.ranges.elements();
        while wait.is_pending() && self.touched.get() < elements {
            let end = elements.min(self.touched.get() + TOUCH_ELEMENTS);
            out.touch(&self.ranges, self.touched.replace(end)..end)?;
            if end < elements {
                next_task().await;
            }
        }
        Ok(())
    }
}
