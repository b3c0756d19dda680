//! The memory behind tensors.

use crate::backend::interface::{Buffer, Fill, TensorBackend};
use crate::history::History;
use std::cell::{Cell, Ref, RefCell};
use std::rc::{Rc, Weak};
use tilemul_core::error::{Result, error};
use tilemul_host::Completion;

pub struct Storage {
    pub bytes: usize,
    /// A result has no buffer until its operation is sent, and none ever if that is fused into another.
    buffer: RefCell<Option<Box<dyn Buffer>>>,
    pub history: RefCell<History>,
    pub views: Cell<usize>,
    /// This is the storage's number in the queue, while steps there use it.
    pub queued_as: Cell<Option<usize>>,
    /// Whether the application has been given the buffer.
    pub is_lent: Cell<bool>,
}

impl Storage {
    pub fn new(bytes: usize) -> Self {
        let (buffer, history, views, queued_as, is_lent) = Default::default();
        Self { bytes, buffer, history, views, queued_as, is_lent }
    }

    pub fn has_buffer(&self) -> bool {
        self.buffer.borrow().is_some()
    }

    fn allocate(&self, backend: &dyn TensorBackend, fill: Fill, causes: &mut Vec<Completion>) -> Result {
        self.buffer.replace(Some(backend.alloc(self.bytes, fill, causes)?));
        Ok(())
    }

    pub fn buffer(&self) -> Result<Ref<'_, dyn Buffer>> {
        let held = Ref::filter_map(self.buffer.borrow(), Option::as_deref);
        held.map_err(|_| error!(Disposed, "the tensor's context has been disposed of"))
    }

    /// Asks again for a buffer that could not be allocated. The caller must be about to overwrite all of it.
    pub fn renew_if_void(&self, backend: &dyn TensorBackend) -> Result {
        if self.buffer()?.is_void() { self.allocate(backend, Fill::Write, &mut Vec::new()) } else { Ok(()) }
    }

    pub fn release(&self) {
        self.buffer.take();
    }
}

/// Gives storages their buffers, and can take them all away again.
#[derive(Default)]
pub struct Allocations(RefCell<Vec<Weak<Storage>>>);

impl Allocations {
    pub fn allocate(
        &self,
        storage: &Rc<Storage>,
        backend: &dyn TensorBackend,
        fill: Fill,
        causes: &mut Vec<Completion>,
    ) -> Result {
        // A temporary gives its buffer up by the end of its queue.
        if fill != Fill::Temporary {
            let mut known = self.0.borrow_mut();
            if known.len() == known.capacity() {
                known.retain(|storage| storage.strong_count() > 0);
                let room = known.len().max(64);
                known
                    .try_reserve(room)
                    .map_err(|_| error!(OutOfMemory, "wasm memory has no room for another tensor"))?;
            }
            known.push(Rc::downgrade(storage));
        }
        storage.allocate(backend, fill, causes)
    }

    pub fn release_all(&self) {
        self.0.take().iter().filter_map(Weak::upgrade).for_each(|storage| storage.release());
    }
}
