//! A tensor's storage in wasm memory.

use crate::backend::interface::{Buffer, own};
use std::cell::{Cell, Ref, RefCell, RefMut};
use std::{ops::Range, rc::Rc};
use tilemul_core::error::Result;
use tilemul_core::memory::reserved;
use tilemul_host::room;

thread_local! {
    /// This is what has been allocated since the queue last stood empty, and would be free but for queued work.
    pub static ORPHANED_BYTES: Cell<usize> = const { Cell::new(0) };
}

/// Clearing this many words takes a millisecond or two, if their pages are new.
const CLEARED_AT_ONCE: usize = 1 << 19;

/// Queued work holds a reference of its own.
pub struct Words {
    length: usize,
    /// This grows to its length as it is cleared. It takes no memory until it is first used, which for a result may be
    /// after a long wait in the queue.
    values: RefCell<Vec<f32>>,
    contents: RefCell<Option<Rc<()>>>,
    orphaned_bytes: Cell<usize>,
}

impl Words {
    pub fn reserve(&self) -> Result {
        if self.values.borrow().capacity() < self.length {
            let values = reserved(self.length)?;
            // It may have come out of the reserve.
            room()?;
            self.values.replace(values);
        }
        Ok(())
    }

    fn clear(&self, most: usize) -> Result<bool> {
        let cleared = self.values.borrow().len();
        if cleared < self.length {
            self.reserve()?;
            self.values.borrow_mut().extend(std::iter::repeat_n(0.0, most.min(self.length - cleared)));
        }
        Ok(cleared < self.length)
    }

    /// Returns whether there was any left to clear.
    pub fn clear_some(&self) -> Result<bool> {
        self.clear(CLEARED_AT_ONCE)
    }

    pub fn to_read(&self) -> Result<Ref<'_, Vec<f32>>> {
        self.clear(usize::MAX).map(|_| self.values.borrow())
    }

    pub fn to_write(&self) -> Result<RefMut<'_, Vec<f32>>> {
        self.contents.take();
        self.clear(usize::MAX).map(|_| self.values.borrow_mut())
    }

    /// Gives a token that lasts until the words are next written, or freed.
    pub fn contents(&self) -> Rc<()> {
        self.contents.borrow_mut().get_or_insert_default().clone()
    }
}

impl Drop for Words {
    fn drop(&mut self) {
        ORPHANED_BYTES.set(ORPHANED_BYTES.get() - self.orphaned_bytes.get());
    }
}

pub struct CpuBuffer {
    words: Rc<Words>,
    is_newer_than_queue: bool,
}

impl CpuBuffer {
    pub fn new(length: usize, is_newer_than_queue: bool) -> Self {
        let (values, contents, orphaned_bytes) = Default::default();
        let words = Rc::new(Words { length, values, contents, orphaned_bytes });
        Self { words, is_newer_than_queue }
    }
}

pub fn words(buffer: &dyn Buffer) -> &Rc<Words> {
    &own::<CpuBuffer>(buffer).words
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
        let bytes = if self.is_newer_than_queue { self.words.values.borrow().capacity() * 4 } else { 0 };
        self.words.orphaned_bytes.set(bytes);
        ORPHANED_BYTES.set(ORPHANED_BYTES.get() + bytes);
    }
}
