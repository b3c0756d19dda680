//! GPU buffers, and the pool that keeps a capped amount of them for reuse until the library goes idle.

use super::ledger::{LEDGER_BYTES, audit_offset};
use super::{Gpu, raw, watch::exception};
use crate::core::error::Result;
use crate::host::{Completion, HostArray, spawn, unreferenced_sleep};
use js_sys::Float32Array;
use std::cell::{Cell, RefCell};
use std::{ops::Deref, rc::Rc};
use wasm_bindgen::{JsCast, JsValue};
use wgpu::BufferUsages;

const CAP_BUFFERS: usize = 512;
const IDLE_MILLISECONDS: f64 = 1000.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Storage,
    Uniform,
    Download,
    /// Mapped, or about to be, whenever it is not in use.
    Upload,
}

impl Usage {
    fn flags(self) -> BufferUsages {
        match self {
            Self::Storage => {
                BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST | BufferUsages::VERTEX
            }
            Self::Uniform => BufferUsages::UNIFORM | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
            Self::Download => BufferUsages::MAP_READ | BufferUsages::COPY_DST,
            Self::Upload => BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC,
        }
    }
}

/// Destroyed with its last reference, which queued commands hold too.
pub struct Buffer {
    pub(super) inner: wgpu::Buffer,
    pub(super) capacity: usize,
    usage: Usage,
    pub allocated: Completion,
    /// The outcome of the latest `mapAsync`.
    pub(super) mapped: RefCell<Completion>,
    /// The number of the last batch to use it.
    pub(super) last_batch: Cell<u64>,
    /// The application has been given it.
    pub(super) is_lent: Cell<bool>,
}

impl Buffer {
    pub fn as_js(&self) -> &JsValue {
        self.inner.as_webgpu().expect("the only backend is WebGPU")
    }

    pub(super) fn raw(&self) -> &raw::Buffer {
        self.as_js().unchecked_ref()
    }

    pub(super) fn mapped_words(&self, offset: usize, words: usize) -> Result<HostArray> {
        let memory = self.raw().get_mapped_range(offset, words * 4).map_err(|cause| exception(&cause))?;
        Ok(HostArray::new("a mapped buffer", Float32Array::new(&memory).into()))
    }

    pub(super) fn unmap(&self) -> Result {
        self.raw().unmap().map_err(|cause| exception(&cause))
    }

    /// Lends the first floats of the mapped buffer, then unmaps it.
    pub(super) fn use_mapping(&self, elements: usize, body: &mut dyn FnMut(&HostArray) -> Result) -> Result {
        let outcome = self.mapped_words(0, elements).and_then(|memory| body(&memory)).and_then(|()| self.unmap());
        // Unless all went well, the state of the mapping is unknown and the buffer must not be reused.
        self.mapped.replace(Completion::settled(outcome.clone()));
        outcome
    }

    fn is_sound(&self) -> bool {
        !self.allocated.has_failed() && !self.mapped.borrow().has_failed()
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let _ = self.raw().destroy();
    }
}

/// Returns its buffer to the pool when dropped.
pub struct PooledBuffer {
    buffer: Rc<Buffer>,
    pub(super) gpu: Rc<Gpu>,
    reusable: bool,
}

impl PooledBuffer {
    pub(super) fn set_reusable(&mut self, reusable: bool) {
        self.reusable = reusable;
    }
}

impl Deref for PooledBuffer {
    type Target = Rc<Buffer>;

    fn deref(&self) -> &Rc<Buffer> {
        &self.buffer
    }
}

impl Drop for PooledBuffer {
    fn drop(&mut self) {
        if self.reusable && self.buffer.is_sound() && self.gpu.alive().is_ok() {
            self.gpu.give_back(self.buffer.clone());
        }
    }
}

#[derive(Default)]
pub struct Pool {
    /// Oldest first.
    free: Vec<Rc<Buffer>>,
    pub bytes: u64,
    recently_used: bool,
    timer_running: bool,
}

impl Pool {
    fn remove(&mut self, index: usize) -> Rc<Buffer> {
        self.bytes -= self.free[index].capacity as u64;
        self.free.remove(index)
    }
}

/// Eight sizes for each doubling, so that near sizes share buffers and at most an eighth is wasted.
fn size_class(bytes: usize) -> u64 {
    let bytes = bytes.max(256) as u64;
    bytes.next_multiple_of(bytes.next_power_of_two() / 16)
}

impl Gpu {
    /// A buffer for queued commands to write. Its contents are arbitrary.
    pub fn acquire(self: &Rc<Self>, usage: Usage, bytes: usize) -> PooledBuffer {
        self.acquire_where(usage, bytes, true)
    }

    /// A storage buffer that may be written at once, ahead of the queued commands.
    pub fn acquire_unqueued(self: &Rc<Self>, bytes: usize) -> PooledBuffer {
        self.acquire_where(Usage::Storage, bytes, false)
    }

    /// With room for a copy of the ledger. It stays out of the pool, where it would arrive mapped, until it has been read.
    pub(super) fn staging_for_read(self: &Rc<Self>, bytes: usize) -> PooledBuffer {
        let mut staging = self.acquire(Usage::Download, audit_offset(bytes) + LEDGER_BYTES);
        staging.set_reusable(false);
        staging
    }

    fn acquire_where(self: &Rc<Self>, usage: Usage, bytes: usize, may_be_queued: bool) -> PooledBuffer {
        let capacity = size_class(bytes).min(self.profile.borrow().limits.max_tensor_bytes() as u64) as usize;
        let fits = |buffer: &Rc<Buffer>| {
            buffer.capacity == capacity
                && buffer.usage == usage
                && (may_be_queued || !self.is_queued(buffer))
                && buffer.is_sound()
        };
        let found = {
            let mut pool = self.pool.borrow_mut();
            pool.recently_used = true;
            // The choice does not depend on the order in which they were freed, so a loop gets the same ones each time.
            let fitting = (0..pool.free.len()).filter(|&index| fits(&pool.free[index]));
            fitting.min_by_key(|&index| Rc::as_ptr(&pool.free[index])).map(|index| pool.remove(index))
        };
        PooledBuffer {
            buffer: found.unwrap_or_else(|| self.allocate(usage, capacity)),
            gpu: self.clone(),
            reusable: true,
        }
    }

    pub(super) fn allocate(&self, usage: Usage, capacity: usize) -> Rc<Buffer> {
        let mapped_at_creation = usage == Usage::Upload;
        let descriptor =
            wgpu::BufferDescriptor { label: None, size: capacity as u64, usage: usage.flags(), mapped_at_creation };
        let mut inner = None;
        let allocated = self.scoped(&mut || inner = Some(self.device.create_buffer(&descriptor)));
        let inner = inner.expect("the body has run");
        let mapped = RefCell::new(Completion::settled(Ok(())));
        Rc::new(Buffer {
            inner,
            capacity,
            usage,
            allocated,
            mapped,
            last_batch: Cell::new(0),
            is_lent: Cell::new(false),
        })
    }

    fn give_back(self: &Rc<Self>, buffer: Rc<Buffer>) {
        let mut pool = self.pool.borrow_mut();
        let cap = self.profile.borrow().limits.pool_bytes();
        buffer.is_lent.set(false);
        if self.is_closed.get() || buffer.capacity as u64 > cap {
            return;
        }
        pool.bytes += buffer.capacity as u64;
        pool.free.push(buffer);
        while pool.bytes > cap || pool.free.len() > CAP_BUFFERS {
            pool.remove(0);
        }
        pool.recently_used = true;
        if !std::mem::replace(&mut pool.timer_running, true) {
            spawn(Box::pin(self.clone().empty_when_idle()));
        }
    }

    async fn empty_when_idle(self: Rc<Self>) {
        while std::mem::take(&mut self.pool.borrow_mut().recently_used) {
            unreferenced_sleep(IDLE_MILLISECONDS).await;
        }
        self.pool.borrow_mut().timer_running = false;
        self.empty_pool();
        self.rest_ledger();
    }

    pub fn empty_pool(&self) {
        let mut pool = self.pool.borrow_mut();
        pool.free.clear();
        pool.bytes = 0;
    }
}
