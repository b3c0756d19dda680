//! Tensors: views of storage that stays on one backend between operations.

mod apply;
mod bytes;
mod history;
mod search;
mod storage;
mod topk;
mod transfer;

pub use bytes::encode;
pub use history::History;
pub use storage::Heap;
pub use topk::Best;

use crate::backend::{Backend, Buffer, Fill};
use crate::core::dtype::{Dtype, Format, Operand};
use crate::core::error::{Result, error};
use crate::core::shape::{Shape, count};
use crate::host::{Completion, room};
use std::{cell::Ref, ops::Range, rc::Rc};
use storage::Storage;

pub struct Tensor {
    storage: Rc<Storage>,
    operand: Operand,
    pub shape: Shape,
}

impl Tensor {
    /// `name` is what an error calls it.
    fn allocate(heap: &Rc<Heap>, name: &str, shape: Shape, dtype: Dtype, fill: Fill) -> Result<Self> {
        dtype.format().check_whole_blocks(name, &shape)?;
        let (bytes, limit) = (dtype.format().storage_bytes(shape.count()), heap.backend.limits().max_tensor_bytes());
        if bytes > limit {
            return Err(error!(TooLarge, "{name} of shape {shape} needs {bytes} bytes, over maxTensorBytes ({limit})"));
        }
        room()?;
        let mut causes = Vec::new();
        let storage = Storage::new(heap, bytes, heap.backend.alloc(bytes, fill, &mut causes)?)?;
        let tensor = Self::of(&storage, Operand::whole(dtype, shape.count()), shape);
        tensor.written(causes);
        Ok(tensor)
    }

    fn of(storage: &Rc<Storage>, operand: Operand, shape: Shape) -> Self {
        storage.heap.tensors.set(storage.heap.tensors.get() + 1);
        Self { storage: storage.clone(), operand, shape }
    }

    /// Of the elements from `start` on.
    fn view(&self, start: usize, shape: Shape) -> Result<Self> {
        room()?;
        Ok(Self::of(&self.storage, Operand { offset: self.operand.offset + start, ..self.operand }, shape))
    }

    /// A flat view of some of this tensor's elements.
    fn part(&self, elements: Range<usize>) -> Result<Self> {
        self.view(elements.start, Shape::from_sizes("the tensor", &[elements.len()])?)
    }

    pub fn dtype(&self) -> Dtype {
        self.operand.dtype
    }

    fn format(&self) -> &'static Format {
        self.dtype().format()
    }

    fn heap(&self) -> &Rc<Heap> {
        &self.storage.heap
    }

    fn backend(&self) -> &dyn Backend {
        &*self.heap().backend
    }

    fn elements(&self) -> Range<usize> {
        self.operand.offset..self.operand.offset + self.shape.count()
    }

    /// From its start in the first plane to its end in the last.
    fn bytes(&self) -> Range<usize> {
        let [first, last] =
            [0, self.format().planes.len() - 1].map(|plane| self.operand.bytes_in(plane, 0..self.shape.count()));
        first.start..last.end
    }

    fn overlaps(&self, other: &Self) -> bool {
        let (own, others) = (self.elements(), other.elements());
        Rc::ptr_eq(&self.storage, &other.storage) && own.start < others.end && others.start < own.end
    }

    fn buffer_to_overwrite(&self) -> Result<Ref<'_, dyn Buffer>> {
        if self.shape.count() == self.operand.capacity {
            self.storage.renew_if_void()?;
        }
        self.storage.buffer()
    }

    /// Adds the completions that this tensor's values rest on, less those known to be good.
    fn collect_causes(&self, causes: &mut Vec<Completion>) {
        self.storage.history.borrow_mut().collect(self.elements(), causes);
    }

    fn written(&self, causes: Vec<Completion>) {
        self.storage.history.borrow_mut().overwrite(self.elements(), causes);
    }

    /// Only the rows of a tensor with one axis can cut a block.
    fn check_on_blocks(&self, names: &str, Range { start, end }: Range<usize>) -> Result {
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
        let shape = Shape::from_sizes("the slice", &[&[(end - start) as usize], row].concat())?;
        self.check_on_blocks("slice: start and end", start as usize * count(row)..end as usize * count(row))?;
        self.view(start as usize * count(row), shape)
    }
}

impl Drop for Tensor {
    fn drop(&mut self) {
        self.heap().tensors.set(self.heap().tensors.get() - 1);
    }
}
