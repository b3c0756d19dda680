//! A tensor, and the views that share its storage.

use crate::backend::interface::{Fill, TensorBackend};
use crate::heap::Heap;
use crate::queue::Queue;
use crate::storage::Storage;
use std::{ops::Range, rc::Rc};
use tilemul_core::dtype::{Dtype, Format, Operand};
use tilemul_core::error::{Result, error};
use tilemul_core::shape::{Shape, count};
use tilemul_host::{Completion, room};
use tilemul_planner::Place;

pub struct Tensor {
    pub(crate) heap: Rc<Heap>,
    pub(crate) storage: Rc<Storage>,
    pub(crate) operand: Operand,
    pub shape: Shape,
    /// Operations on a lenient view go ahead even if some of its values did not fit their dtype.
    pub(crate) is_lenient: bool,
}

impl Tensor {
    /// Makes a tensor that has no buffer yet. `name` is what an error calls it.
    pub(crate) fn declare(heap: &Rc<Heap>, name: &str, shape: Shape, dtype: Dtype) -> Result<Self> {
        dtype.format().check_whole_blocks(name, &shape)?;
        let (bytes, limit) = (dtype.format().storage_bytes(shape.count()), heap.backend.limits().max_tensor_bytes());
        if bytes > limit {
            return Err(error!(TooLarge, "{name} of shape {shape} needs {bytes} bytes, over maxTensorBytes ({limit})"));
        }
        room()?;
        let storage = Storage::new(bytes);
        storage.history.borrow_mut().row_length = count(shape.get(1..).unwrap_or(&[]));
        Ok(Self::of(heap, Rc::new(storage), Operand::whole(dtype, shape.count()), shape))
    }

    pub(crate) fn allocate(heap: &Rc<Heap>, name: &str, shape: Shape, dtype: Dtype, fill: Fill) -> Result<Self> {
        let (tensor, mut causes) = (Self::declare(heap, name, shape, dtype)?, Vec::new());
        heap.allocations.allocate(&tensor.storage, &*heap.backend, fill, &mut causes)?;
        tensor.written(causes);
        Ok(tensor)
    }

    fn of(heap: &Rc<Heap>, storage: Rc<Storage>, operand: Operand, shape: Shape) -> Self {
        heap.tensors.set(heap.tensors.get() + 1);
        if storage.views.replace(storage.views.get() + 1) == 0 {
            heap.live_bytes.set(heap.live_bytes.get() + storage.bytes as u64);
        }
        Self { heap: heap.clone(), storage, operand, shape, is_lenient: false }
    }

    pub(crate) fn view(&self, start: usize, shape: Shape) -> Result<Self> {
        room()?;
        let operand = Operand { offset: self.operand.offset + start, ..self.operand };
        let mut view = Self::of(&self.heap, self.storage.clone(), operand, shape);
        view.is_lenient = self.is_lenient;
        Ok(view)
    }

    pub(crate) fn flat_view(&self, elements: Range<usize>) -> Result<Self> {
        self.view(elements.start, Shape::stored("the tensor", &[elements.len() as u64], self.format().max_elements())?)
    }

    pub fn dtype(&self) -> Dtype {
        self.operand.dtype
    }

    pub(crate) fn format(&self) -> &'static Format {
        self.dtype().format()
    }

    pub fn backend(&self) -> &dyn TensorBackend {
        &*self.heap.backend
    }

    pub(crate) fn elements(&self) -> Range<usize> {
        self.operand.offset..self.operand.offset + self.shape.count()
    }

    /// Gives the bytes from its start in the first plane to its end in the last.
    pub(crate) fn bytes(&self) -> Range<usize> {
        let [first, last] =
            [0, self.format().planes.len() - 1].map(|plane| self.operand.bytes_in(plane, 0..self.shape.count()));
        first.start..last.end
    }

    pub(crate) fn place_in(&self, queue: &mut Queue) -> Place {
        queue.place(&self.storage, self.operand, self.shape.count(), self.is_lenient)
    }

    /// Lets work that still has to read this tensor do so, before it is overwritten.
    pub(crate) fn prepare_to_write(&self) {
        self.heap.finish_incremental(Some((&self.storage, self.elements())));
    }

    pub(crate) fn written(&self, causes: Vec<Completion>) {
        self.storage.history.borrow_mut().overwrite(self.elements(), causes, None);
    }

    /// Only the rows of a tensor with one axis can cut a block.
    pub(crate) fn check_on_blocks(&self, names: &str, Range { start, end }: Range<usize>) -> Result {
        let Format { name, block, .. } = *self.format();
        if (start | end).is_multiple_of(block) {
            return Ok(());
        }
        Err(error!(ShapeMismatch, "{names} must be multiples of {block} for {name}, but are {start} and {end}"))
    }

    pub fn reshape(&self, shape: Shape) -> Result<Self> {
        let (own, wanted) = (self.shape.count(), shape.count());
        if own != wanted {
            let from = &self.shape;
            return Err(error!(
                ShapeMismatch,
                "reshape: shape must hold the {own} values of {from}, but {shape} holds {wanted}"
            ));
        }
        self.format().check_whole_blocks("reshape: the result", &shape)?;
        self.view(0, shape)
    }

    pub fn slice(&self, start: u64, end: Option<u64>) -> Result<Self> {
        let Some((&rows, row)) = self.shape.split_first() else {
            return Err(error!(ShapeMismatch, "slice: the tensor must have at least 1 axis, but has shape []"));
        };
        let end = end.unwrap_or(rows as u64);
        if start > end || end > rows as u64 {
            return Err(error!(
                InvalidArgument,
                "slice: start and end must be in order within {rows} rows, but are {start} and {end}"
            ));
        }
        let shape = self.shape.with_rows((end - start) as usize);
        self.check_on_blocks("slice: start and end", start as usize * count(row)..end as usize * count(row))?;
        self.view(start as usize * count(row), shape)
    }
}

impl Drop for Tensor {
    fn drop(&mut self) {
        self.heap.tensors.set(self.heap.tensors.get() - 1);
        if self.storage.views.replace(self.storage.views.get() - 1) == 1 {
            self.heap.live_bytes.set(self.heap.live_bytes.get() - self.storage.bytes as u64);
        }
    }
}
