//! A GPU buffer, and what is known of its state.

use crate::device::{Device, exception};
use crate::raw;
use js_sys::Float32Array;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use tilemul_core::error::Result;
use tilemul_host::{Completion, HostArray};
use wasm_bindgen::{JsCast, JsValue};
use wgpu::BufferUsages;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Storage,
    Uniform,
    Download,
    /// Such a buffer is mapped, or about to be, whenever it is not in use.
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

thread_local! {
    static NEXT_ID: Cell<u32> = const { Cell::new(0) };
}

/// It is destroyed with its last reference, and queued commands hold references too.
pub struct Buffer {
    pub inner: wgpu::Buffer,
    pub id: u32,
    pub capacity: usize,
    pub usage: Usage,
    pub allocated: Completion,
    /// This is the outcome of the latest `mapAsync`.
    pub mapped: RefCell<Completion>,
    /// Safari copies the whole buffer for each range that is asked for, so the first range serves until the unmap.
    mapped_range: RefCell<Option<HostArray>>,
    pub last_batch: Cell<u64>,
    /// Whether the application has been given the buffer.
    pub is_lent: Cell<bool>,
}

impl Buffer {
    pub fn new(device: &Device, usage: Usage, capacity: usize) -> Rc<Self> {
        let mapped_at_creation = usage == Usage::Upload;
        let descriptor =
            wgpu::BufferDescriptor { label: None, size: capacity as u64, usage: usage.flags(), mapped_at_creation };
        let mut inner = None;
        let allocated = device.scoped(&mut || inner = Some(device.inner.create_buffer(&descriptor)));
        Rc::new(Self {
            inner: inner.expect("the body has run"),
            id: NEXT_ID.replace(NEXT_ID.get().wrapping_add(1)),
            capacity,
            usage,
            allocated,
            mapped: RefCell::new(Completion::settled(Ok(()))),
            mapped_range: RefCell::default(),
            last_batch: Cell::new(0),
            is_lent: Cell::new(false),
        })
    }

    pub fn as_js(&self) -> &JsValue {
        self.inner.as_webgpu().expect("the only backend is WebGPU")
    }

    pub fn raw(&self) -> &raw::Buffer {
        self.as_js().unchecked_ref()
    }

    pub fn mapping(&self) -> Completion {
        self.mapped.borrow().clone()
    }

    /// After the first call for a mapping, the others must ask for words that end no later.
    pub fn mapped_words(&self, offset: usize, words: usize) -> Result<HostArray> {
        let (mut range, end) = (self.mapped_range.borrow_mut(), offset / 4 + words);
        let range = match &mut *range {
            Some(range) => range,
            none => {
                let memory = self.raw().get_mapped_range(0, end * 4).map_err(|cause| exception(&cause))?;
                none.insert(HostArray::new("a mapped buffer", Float32Array::new(&memory).into()))
            }
        };
        range.subarray(offset / 4..end)
    }

    pub fn unmap(&self) -> Result {
        self.mapped_range.take();
        self.raw().unmap().map_err(|cause| exception(&cause))
    }

    /// Lends the first floats of the mapped buffer, then unmaps it.
    pub fn use_mapping(&self, elements: usize, body: &mut dyn FnMut(&HostArray) -> Result) -> Result {
        let outcome = self.mapped_words(0, elements).and_then(|memory| body(&memory)).and_then(|()| self.unmap());
        // Unless all went well, the state of the mapping is unknown and the buffer must not be reused.
        self.mapped.replace(Completion::settled(outcome.clone()));
        outcome
    }

    pub fn is_sound(&self) -> bool {
        !self.allocated.has_failed() && !self.mapped.borrow().has_failed()
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let _ = self.raw().destroy();
    }
}
