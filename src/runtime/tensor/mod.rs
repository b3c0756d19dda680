//! Tensors: views of storage that stays on one backend between operations.

mod history;
mod ops;
mod storage;
mod topk;
mod transfer;

pub use storage::Home;

use crate::core::error::{Result, error};
use crate::core::shape::{Shape, count};
use crate::host::Completion;
use crate::problem::{Dtype, Operand};
use std::{ops::Range, rc::Rc};
use storage::Storage;

pub struct Tensor {
    storage: Rc<Storage>,
    offset: usize,
    pub shape: Shape,
    pub dtype: Dtype,
}

impl Tensor {
    /// The contents are arbitrary. `name` is what an error calls it.
    fn allocate(home: &Rc<Home>, name: &str, shape: Shape, dtype: Dtype, for_upload: bool) -> Result<Self> {
        let (bytes, limit) = (shape.count() * dtype.bytes(), home.max_tensor_bytes());
        if bytes > limit {
            return Err(error!(TooLarge, "{name} of shape {shape} needs {bytes} bytes, over maxTensorBytes ({limit})"));
        }
        Ok(Self::view(&Storage::new(home, bytes, for_upload)?, 0, shape, dtype))
    }

    fn view(storage: &Rc<Storage>, offset: usize, shape: Shape, dtype: Dtype) -> Self {
        storage.home.tensors.set(storage.home.tensors.get() + 1);
        Self { storage: storage.clone(), offset, shape, dtype }
    }

    /// A flat view of some of this tensor's elements.
    fn part(&self, elements: Range<usize>) -> Result<Self> {
        let shape = Shape::from_sizes("the tensor", &[elements.len()])?;
        Ok(Self::view(&self.storage, self.offset + elements.start, shape, self.dtype))
    }

    fn home(&self) -> &Rc<Home> {
        &self.storage.home
    }

    fn elements(&self) -> Range<usize> {
        self.offset..self.offset + self.shape.count()
    }

    fn bytes(&self) -> usize {
        self.shape.count() * self.dtype.bytes()
    }

    fn operand(&self) -> Operand {
        Operand { dtype: self.dtype, offset: self.offset }
    }

    /// The completions that this tensor's values rest on, less those known to be good.
    fn causes(&self) -> Vec<Completion> {
        let mut causes = Vec::new();
        self.storage.history.borrow().collect(&self.elements(), &mut causes);
        causes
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
        Ok(Self::view(&self.storage, self.offset, shape, self.dtype))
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
        Ok(Self::view(&self.storage, self.offset + start as usize * count(row), shape, self.dtype))
    }
}

impl Drop for Tensor {
    fn drop(&mut self) {
        self.home().tensors.set(self.home().tensors.get() - 1);
    }
}
