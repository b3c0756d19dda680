//! The memory behind tensors, and its accounts.

use super::history::History;
use crate::backend::gpu::{Buffer, Gpu, PooledBuffer, Usage};
use crate::core::error::{Result, error};
use crate::cpu::memory::{Source, Target, zeroed};
use crate::problem::Dtype;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

/// Rust allows no larger allocation in 32 bits.
const MAX_CPU_BYTES: usize = (1 << 31) - 16;

/// Where a context's tensors live: on one device, or in wasm memory.
#[derive(Default)]
pub struct Home {
    pub gpu: Option<Rc<Gpu>>,
    pub tensors: Cell<usize>,
    pub live_bytes: Cell<u64>,
    storages: RefCell<Vec<Weak<Storage>>>,
}

impl Home {
    pub fn new(gpu: Option<Rc<Gpu>>) -> Rc<Self> {
        Rc::new(Self { gpu, ..Self::default() })
    }

    pub fn max_tensor_bytes(&self) -> usize {
        self.gpu.as_ref().map_or(MAX_CPU_BYTES, |gpu| gpu.info.get().max_tensor_bytes())
    }

    /// Frees the memory of every tensor, whoever still holds it. Reads under way have their own copy.
    pub fn release(&self) {
        if let Some(gpu) = &self.gpu {
            gpu.flush();
            gpu.close_pool();
        }
        self.storages.take().iter().filter_map(Weak::upgrade).for_each(|storage| storage.release());
    }

    fn register(&self, storage: &Rc<Storage>) {
        let mut storages = self.storages.borrow_mut();
        if storages.len() == storages.capacity() {
            storages.retain(|storage| storage.strong_count() > 0);
            let room = storages.len();
            storages.reserve(room);
        }
        storages.push(Rc::downgrade(storage));
        self.live_bytes.set(self.live_bytes.get() + storage.bytes as u64);
    }
}

pub enum Data {
    Cpu(Vec<f32>),
    Gpu(PooledBuffer),
    Released,
}

pub struct Storage {
    pub home: Rc<Home>,
    pub bytes: usize,
    pub data: RefCell<Data>,
    pub history: RefCell<History>,
}

impl Storage {
    pub fn new(home: &Rc<Home>, bytes: usize, for_upload: bool) -> Result<Rc<Self>> {
        let data = match &home.gpu {
            Some(gpu) if for_upload => Data::Gpu(gpu.acquire_unqueued(bytes)),
            Some(gpu) => Data::Gpu(gpu.acquire(Usage::Storage, bytes)),
            None => Data::Cpu(zeroed(bytes.div_ceil(4))?),
        };
        let storage =
            Rc::new(Self { home: home.clone(), bytes, data: RefCell::new(data), history: RefCell::default() });
        home.register(&storage);
        Ok(storage)
    }

    pub fn buffer(&self) -> Result<Rc<Buffer>> {
        match &*self.data.borrow() {
            Data::Gpu(buffer) => Ok(Rc::clone(buffer)),
            Data::Cpu(_) => Err(error!(Unavailable, "the tensor is on the CPU, so it has no GPU buffer")),
            Data::Released => Err(error!(Disposed, "the tensor's context has been disposed of")),
        }
    }

    /// The buffer for a write of `bytes`. One that was never allocated is asked for again when none of its
    /// contents will be missed.
    pub fn buffer_to_write(&self, gpu: &Rc<Gpu>, bytes: usize) -> Result<Rc<Buffer>> {
        if bytes == self.bytes && self.buffer()?.allocated.has_failed() {
            self.data.replace(Data::Gpu(gpu.acquire_unqueued(bytes)));
        }
        self.buffer()
    }

    fn release(&self) {
        if !matches!(self.data.replace(Data::Released), Data::Released) {
            self.home.live_bytes.set(self.home.live_bytes.get() - self.bytes as u64);
        }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.release();
    }
}

/// These see nothing in storage that is not on the CPU.
impl Data {
    pub fn source(&self, dtype: Dtype) -> Source<'_> {
        let values: &[f32] = if let Self::Cpu(values) = self { values } else { &[] };
        if dtype == Dtype::F32 { Source::F32(values) } else { Source::F16(bytemuck::cast_slice(values)) }
    }

    pub fn floats(&mut self) -> &mut [f32] {
        if let Self::Cpu(values) = self { values } else { &mut [] }
    }

    pub fn target(&mut self, dtype: Dtype) -> Target<'_> {
        if dtype == Dtype::F32 {
            Target::F32(self.floats())
        } else {
            Target::F16(bytemuck::cast_slice_mut(self.floats()))
        }
    }
}
