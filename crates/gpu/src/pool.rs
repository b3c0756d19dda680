//! Keeps a capped amount of buffers for reuse, until the library goes idle.

use crate::buffer::{Buffer, Usage};
use crate::device::Device;
use std::cell::{Cell, RefCell};
use std::{ops::Deref, rc::Rc};
use tilemul_host::{spawn, unreferenced_sleep};
use tilemul_kernel::profile::Limits;
use tilemul_rules::free_list::{FreeList, Lifetime, Slot};

const IDLE_MILLISECONDS: f64 = 1000.0;

pub struct Pool {
    device: Rc<Device>,
    limits: Limits,
    free: RefCell<FreeList<Rc<Buffer>>>,
    was_used: Cell<bool>,
    is_timing: Cell<bool>,
    is_closed: Cell<bool>,
    /// This lets the pool's owner give up what it holds too.
    on_idle: Box<dyn Fn()>,
}

/// A buffer that returns to its pool when this is dropped.
pub struct PooledBuffer {
    buffer: Rc<Buffer>,
    pool: Rc<Pool>,
    pub is_reusable: bool,
}

impl Deref for PooledBuffer {
    type Target = Rc<Buffer>;

    fn deref(&self) -> &Rc<Buffer> {
        &self.buffer
    }
}

impl Drop for PooledBuffer {
    fn drop(&mut self) {
        if self.is_reusable && self.buffer.is_sound() {
            self.pool.give_back(self.buffer.clone());
        }
    }
}

impl Pool {
    pub fn new(device: Rc<Device>, limits: Limits, on_idle: Box<dyn Fn()>) -> Rc<Self> {
        let [was_used, is_timing, is_closed] = Default::default();
        let lost = device.lost.clone();
        let pool = Rc::new(Self { device, limits, free: RefCell::default(), was_used, is_timing, is_closed, on_idle });
        let watched = Rc::downgrade(&pool);
        spawn(Box::pin(async move {
            let _ = lost.wait().await;
            watched.upgrade().inspect(|pool| pool.close());
        }));
        pool
    }

    pub fn bytes(&self) -> u64 {
        self.free.borrow().bytes()
    }

    /// Gives a buffer for queued commands to write. Its contents are arbitrary.
    pub fn acquire(self: &Rc<Self>, usage: Usage, bytes: usize, lifetime: Lifetime) -> PooledBuffer {
        self.acquire_where(usage, bytes, lifetime, &|_| true)
    }

    /// Gives a new buffer, unless a free one `suits`.
    pub fn acquire_where(
        self: &Rc<Self>,
        usage: Usage,
        bytes: usize,
        lifetime: Lifetime,
        suits: &dyn Fn(&Buffer) -> bool,
    ) -> PooledBuffer {
        // A binding is rounded up to whole quads.
        let bytes = bytes.max(1).next_multiple_of(16) as u64;
        self.was_used.set(true);
        let found = self.free.borrow_mut().take(usage as u8, bytes, lifetime, &|it| suits(it) && it.is_sound());
        let capacity = lifetime.capacity(bytes).min(self.limits.max_tensor_bytes() as u64) as usize;
        let buffer = found.unwrap_or_else(|| Buffer::new(&self.device, usage, capacity));
        PooledBuffer { buffer, pool: self.clone(), is_reusable: true }
    }

    fn give_back(self: &Rc<Self>, buffer: Rc<Buffer>) {
        if self.is_closed.get() {
            return;
        }
        buffer.is_lent.set(false);
        let slot = Slot { usage: buffer.usage as u8, capacity: buffer.capacity as u64, id: buffer.id };
        self.free.borrow_mut().put(slot, buffer, self.limits.pool_bytes());
        self.was_used.set(true);
        if !self.is_timing.replace(true) {
            spawn(Box::pin(self.clone().empty_when_idle()));
        }
    }

    async fn empty_when_idle(self: Rc<Self>) {
        while self.was_used.take() {
            unreferenced_sleep(IDLE_MILLISECONDS).await;
        }
        self.is_timing.set(false);
        self.empty();
        (self.on_idle)();
    }

    pub fn empty(&self) {
        self.free.take();
    }

    /// From now on, no buffer is kept.
    pub fn close(&self) {
        self.is_closed.set(true);
        self.empty();
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.get()
    }
}
