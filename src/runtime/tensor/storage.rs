//! The memory behind tensors, and its accounts.

use super::{Tensor, history::History};
use crate::backend::{Backend, Buffer, Fill};
use crate::core::error::{Result, error};
use std::cell::{Cell, Ref, RefCell};
use std::rc::{Rc, Weak};

/// Work that is queued bit by bit, and must see its tensors as they were when it began.
pub trait Reading {
    /// Queues the rest, if that reads the tensor which is about to be written. `None` stands for all.
    fn finish_before(&self, written: Option<&Tensor>);
}

/// A backend, and the tensors that live on it.
pub struct Heap {
    pub backend: Box<dyn Backend>,
    pub tensors: Cell<usize>,
    pub live_bytes: Cell<u64>,
    storages: RefCell<Vec<Weak<Storage>>>,
    readings: RefCell<Vec<Weak<dyn Reading>>>,
}

impl Heap {
    pub fn new(backend: Box<dyn Backend>) -> Rc<Self> {
        Rc::new(Self {
            backend,
            tensors: Cell::new(0),
            live_bytes: Cell::new(0),
            storages: RefCell::default(),
            readings: RefCell::default(),
        })
    }

    /// Frees the memory of every tensor, whoever still holds it. Reads under way have their own copy.
    pub fn release(&self, is_idle: bool) {
        self.finish_readings(None);
        self.backend.close(is_idle);
        self.storages.take().iter().filter_map(Weak::upgrade).for_each(|storage| storage.release());
    }

    pub fn note_reading(&self, reading: Weak<dyn Reading>) {
        let mut readings = self.readings.borrow_mut();
        readings.retain(|reading| reading.strong_count() > 0);
        readings.push(reading);
    }

    pub fn finish_readings(&self, written: Option<&Tensor>) {
        self.readings.borrow().iter().filter_map(Weak::upgrade).for_each(|reading| reading.finish_before(written));
    }

    fn make_room(&self) -> Result {
        let mut storages = self.storages.borrow_mut();
        if storages.len() < storages.capacity() {
            return Ok(());
        }
        storages.retain(|storage| storage.strong_count() > 0);
        let room = storages.len().max(1);
        storages.try_reserve(room).map_err(|_| error!(OutOfMemory, "wasm memory has no room for another tensor"))
    }
}

pub struct Storage {
    pub heap: Rc<Heap>,
    bytes: usize,
    buffer: RefCell<Option<Box<dyn Buffer>>>,
    pub history: RefCell<History>,
}

impl Storage {
    pub fn new(heap: &Rc<Heap>, bytes: usize, buffer: Box<dyn Buffer>) -> Result<Rc<Self>> {
        heap.make_room()?;
        let storage =
            Rc::new(Self { heap: heap.clone(), bytes, buffer: Some(buffer).into(), history: RefCell::default() });
        heap.storages.borrow_mut().push(Rc::downgrade(&storage));
        heap.live_bytes.set(heap.live_bytes.get() + bytes as u64);
        Ok(storage)
    }

    pub fn buffer(&self) -> Result<Ref<'_, dyn Buffer>> {
        let held = Ref::filter_map(self.buffer.borrow(), Option::as_deref);
        held.map_err(|_| error!(Disposed, "the tensor's context has been disposed of"))
    }

    /// Asks again for a buffer that was never allocated. Only for when none of its contents will be missed.
    pub fn renew_if_void(&self) -> Result {
        if self.buffer()?.is_void() {
            self.buffer.replace(Some(self.heap.backend.alloc(self.bytes, Fill::Write, &mut Vec::new())?));
        }
        Ok(())
    }

    fn release(&self) {
        if self.buffer.take().is_some() {
            self.heap.live_bytes.set(self.heap.live_bytes.get() - self.bytes as u64);
        }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.release();
    }
}
