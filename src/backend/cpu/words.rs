//! A tensor's storage in wasm memory.

use crate::backend::interface::{Buffer, own};
use crate::core::error::Result;
use crate::core::memory::zeroed;
use crate::host::room;
use std::cell::{Cell, RefCell};
use std::{ops::Range, rc::Rc};

/// About what the queue spends on a step.
const STEP_BYTES: usize = 512;

thread_local! {
    /// What would be free, but for queued work.
    pub static ORPHANED_BYTES: Cell<usize> = const { Cell::new(0) };
}

/// Queued work holds a reference of its own.
pub struct Words {
    length: usize,
    /// Empty until it is first used, so that a result takes no memory while it waits in the queue.
    values: RefCell<Vec<f32>>,
    orphaned_bytes: Cell<usize>,
}

impl Words {
    pub fn values(&self) -> Result<&RefCell<Vec<f32>>> {
        if self.values.borrow().len() < self.length {
            let values = zeroed(self.length)?;
            // It may have come out of the reserve.
            room()?;
            self.values.replace(values);
        }
        Ok(&self.values)
    }
}

impl Drop for Words {
    fn drop(&mut self) {
        ORPHANED_BYTES.set(ORPHANED_BYTES.get() - self.orphaned_bytes.get());
    }
}

pub struct CpuBuffer(Rc<Words>);

impl CpuBuffer {
    pub fn new(length: usize) -> Self {
        Self(Rc::new(Words { length, values: RefCell::default(), orphaned_bytes: Cell::new(0) }))
    }
}

pub fn words(buffer: &dyn Buffer) -> &Rc<Words> {
    &own::<CpuBuffer>(buffer).0
}

pub fn is_queued(buffer: &dyn Buffer) -> bool {
    Rc::strong_count(words(buffer)) > 1
}

impl Buffer for CpuBuffer {
    fn is_void(&self) -> bool {
        false
    }

    fn accepts_write(&self, _: Range<usize>) -> bool {
        !is_queued(self)
    }
}

impl Drop for CpuBuffer {
    fn drop(&mut self) {
        self.0.orphaned_bytes.set(self.0.values.borrow().len() * 4 + STEP_BYTES);
        ORPHANED_BYTES.set(ORPHANED_BYTES.get() + self.0.orphaned_bytes.get());
    }
}
