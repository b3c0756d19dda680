//! A backend with the tensors that live on it: their accounts, and when their queue is sent.

use crate::backend::interface::TensorBackend;
use crate::queue::{Queue, ReadStep, SUBMIT_STEPS};
use crate::storage::{Allocations, Storage};
use std::cell::{Cell, RefCell};
use std::{ops::Range, rc::Rc, rc::Weak};
use tilemul_core::error::Result;
use tilemul_host::spawn;
use tilemul_planner::Step;

/// Inside a scope, nothing is known to be temporary until it ends, so the queue holds a whole model. Outside, it
/// holds one submit, so that the GPU starts while the page still queues. This counts steps beyond one for each live tensor,
/// since sending those early would only give each of them a buffer.
const MAX_STEPS_IN_SCOPE: usize = 4096;

/// Work that is queued bit by bit, and must see its tensors as they were when it began.
pub trait Incremental {
    /// Queues the rest, if that reads these elements, which are about to be written. `None` stands for all storages.
    fn finish_before(&self, written: Option<(&Rc<Storage>, Range<usize>)>);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Cpu,
    Gpu,
}

pub struct Heap {
    pub backend: Box<dyn TensorBackend>,
    pub(crate) target: Target,
    pub tensors: Cell<usize>,
    pub live_bytes: Cell<u64>,
    pub(crate) allocations: Allocations,
    incremental: RefCell<Vec<Weak<dyn Incremental>>>,
    queue: RefCell<Queue>,
    is_in_scope: Cell<bool>,
    /// Whether a task will send the queue when the program next yields.
    will_send: Cell<bool>,
}

impl Heap {
    pub fn new(backend: Box<dyn TensorBackend>, target: Target) -> Rc<Self> {
        let (tensors, live_bytes, allocations, incremental, queue, is_in_scope, will_send) = Default::default();
        Rc::new(Self { backend, target, tensors, live_bytes, allocations, incremental, queue, is_in_scope, will_send })
    }

    /// Queues the step that `make` gives. On the CPU, outside a scope, it runs at once and its error is the call's.
    pub(crate) fn enqueue(self: &Rc<Self>, make: impl FnOnce(&mut Queue) -> Step<ReadStep>) -> Result {
        let is_in_scope = self.is_in_scope.get();
        if self.queue.borrow().len() >= if is_in_scope { MAX_STEPS_IN_SCOPE + self.tensors.get() } else { SUBMIT_STEPS }
        {
            self.send();
        }
        let mut queue = self.queue.borrow_mut();
        let step = make(&mut queue);
        queue.push(step);
        drop(queue);
        if self.target == Target::Cpu && !is_in_scope {
            return self.queue.take().send(&*self.backend, &self.allocations, true);
        }
        if self.target == Target::Gpu && !self.will_send.replace(true) {
            let heap = self.clone();
            spawn(Box::pin(async move {
                heap.will_send.set(false);
                heap.send();
                heap.backend.submit();
            }));
        }
        Ok(())
    }

    /// Plans what is queued, and hands it to the backend.
    pub fn send(&self) {
        if self.queue.borrow().len() > 0 {
            let _ = self.queue.take().send(&*self.backend, &self.allocations, false);
        }
    }

    /// Sends a read, unless it can wait for the end of the scope, when more is known. It cannot if the application
    /// may be about to use one of the buffers.
    pub(crate) fn send_read(&self) {
        if !self.is_in_scope.get() || self.queue.borrow().has_lent_storage {
            self.send();
        }
    }

    /// The caller tells of the start of the outermost scope, and of its end once its tensors are disposed of.
    pub fn set_in_scope(&self, is_in_scope: bool) {
        self.is_in_scope.set(is_in_scope);
        let is_due = |queue: &Queue| queue.has_reads || queue.len() >= SUBMIT_STEPS || self.target == Target::Cpu;
        if is_due(&self.queue.borrow()) {
            self.send();
        }
    }

    /// Frees the memory of every tensor, whoever still holds it. Reads under way have their own copy.
    pub fn release(&self, is_idle: bool) {
        self.finish_incremental(None);
        self.send();
        self.backend.close(is_idle);
        self.allocations.release_all();
    }

    pub(crate) fn note_incremental(&self, work: Weak<dyn Incremental>) {
        let mut known = self.incremental.borrow_mut();
        if known.len() == known.capacity() {
            known.retain(|work| work.strong_count() > 0);
            let room = known.len();
            known.reserve(room);
        }
        known.push(work);
    }

    pub(crate) fn finish_incremental(&self, written: Option<(&Rc<Storage>, Range<usize>)>) {
        self.incremental.borrow_mut().retain(|work| work.strong_count() > 0);
        self.incremental.borrow().iter().filter_map(Weak::upgrade).for_each(|work| work.finish_before(written.clone()));
    }
}
