//! Takes values out of tensors.

use crate::backend::interface::READ_AT_ONCE;
use crate::heap::{Heap, Target};
use crate::queue::{ReadStep, Readback};
use crate::view::Tensor;
use std::{cell::RefCell, ops::Range, rc::Rc};
use tilemul_arithmetic::elementwise::Elementwise;
use tilemul_core::dtype::Dtype;
use tilemul_core::error::{Result, error, stopped};
use tilemul_core::shape::Shape;
use tilemul_host::{Completion, HostArray, Pending};
use tilemul_planner::{Step, Work};
use wasm_bindgen::JsValue;

/// Other dtypes are read in chunks, since the whole may not fit a buffer as f32.
const CONVERTED_ELEMENTS: usize = 1 << 20;

/// Queues a read-back of ranges that follow one another in an array.
pub(crate) struct Reader {
    heap: Rc<Heap>,
    readback: Rc<RefCell<Readback>>,
}

impl Reader {
    /// `out` keeps its contents until the values arrive, unless the backend `may_clobber` it.
    pub fn new(heap: &Rc<Heap>, out: HostArray, may_clobber: bool) -> Self {
        let readback = Readback::Gathering(heap.backend.read(out, may_clobber), Vec::new());
        Self { heap: heap.clone(), readback: Rc::new(readback.into()) }
    }

    fn enqueue(&self, step: ReadStep, tensor: &Tensor) -> Result {
        self.heap.enqueue(|queue| Step { work: Work::Other(step), inputs: vec![Some(tensor.place_in(queue))] })
    }

    /// Takes some words of a tensor's storage as they are now. The read fails if the tensor has.
    pub fn append(&self, tensor: &Tensor, words: Range<usize>) -> Result {
        self.enqueue(ReadStep::Append(self.readback.clone(), words), tensor)
    }

    /// The read also fails if `source` has, from which all the rest was made.
    pub fn finish(self, source: &Tensor) -> Result<Pending<'static, HostArray>> {
        self.enqueue(ReadStep::Finish(self.readback.clone()), source)?;
        self.heap.send_read();
        Ok(Box::pin(async move {
            match self.readback.replace(Readback::Sent(Err(stopped()))) {
                Readback::Sent(values) => values?.await,
                Readback::Gathering(..) => unreachable!("a scope ends before any task runs"),
            }
        }))
    }
}

impl Tensor {
    /// Takes the values as they are now. The future puts them in `out`, or in a new array.
    pub fn read(&self, out: Option<HostArray>) -> Result<Pending<'static, HostArray>> {
        let (length, is_new) = (Shape::from_sizes("the result", &self.shape)?.count(), out.is_none());
        if let Some(given) = out.as_ref().map(HostArray::length).filter(|&given| given != length as u64) {
            return Err(error!(
                ShapeMismatch,
                "read: out must have {length} values for shape {}, but has {given}", self.shape
            ));
        }
        let reader = Reader::new(&self.heap, out.map_or_else(|| HostArray::allocate(length), Ok)?, is_new);
        if self.dtype() == Dtype::F32 {
            reader.append(self, self.elements())?;
        } else {
            let chunk = CONVERTED_ELEMENTS.min(self.backend().limits().max_tensor_bytes() / 4);
            for start in (0..length).step_by(chunk) {
                let source = self.flat_view(start..length.min(start + chunk))?;
                let floats = source.map(Rc::new(Elementwise::copy(source.shape.count())), &[Some(&source)])?;
                reader.append(&floats, floats.elements())?;
            }
        }
        reader.finish(self)
    }

    /// Gives the values of an f32 tensor, if they are sound and can be had with no wait.
    pub fn peek(&self) -> Option<HostArray> {
        if self.dtype() != Dtype::F32 || self.heap.target != Target::Cpu || self.shape.count() > READ_AT_ONCE {
            return None;
        }
        self.heap.send();
        let mut causes = Vec::new();
        self.storage.history.borrow_mut().collect(self.elements(), &mut causes);
        // With no write under way, the CPU copies at once, unless a queued operation has yet to read the storage.
        let (buffer, values) = (self.storage.buffer().ok()?, HostArray::allocate(self.shape.count()).ok()?);
        let is_at_hand = causes.is_empty() && buffer.accepts_write(self.bytes());
        is_at_hand.then(|| self.backend().read(values.clone(), true).append(&*buffer, self.elements()).ok())??;
        Some(values)
    }

    /// Gives the `GPUBuffer`, and this tensor's bytes in it.
    pub fn lend(&self) -> Result<(JsValue, Range<usize>)> {
        if self.format().block > 1 {
            return Err(error!(
                InvalidArgument,
                "gpuBuffer: the tensor must be f32, f16, bf16 or i8, but is {}",
                self.format().name
            ));
        }
        self.heap.send();
        let (buffer, mut causes) = (self.backend().export(&*self.storage.buffer()?)?, Vec::new());
        self.storage.is_lent.set(true);
        self.storage.history.borrow_mut().collect(self.elements(), &mut causes);
        self.backend().alive()?;
        causes.iter().try_for_each(Completion::so_far)?;
        Ok((buffer, self.bytes()))
    }
}
