//! Runs an operation on tensors.

use super::Tensor;
use crate::backend::{Fill, View};
use crate::core::dtype::Dtype;
use crate::core::error::{Result, error};
use crate::core::shape::{Shape, count};
use crate::host::room;
use crate::ops::block_copy::BlockCopy;
use crate::ops::elementwise::Elementwise;
use crate::ops::operation::Operation;
use crate::ops::transpose::Transpose;
use std::rc::Rc;

impl Tensor {
    /// A new tensor on this one's backend.
    pub fn apply(
        &self,
        operation: Rc<dyn Operation>,
        inputs: &[Option<&Self>],
        shape: Shape,
        dtype: Dtype,
    ) -> Result<Self> {
        let result = Self::allocate(self.heap(), "the result", shape, dtype, Fill::Operation)?;
        result.overwrite(operation, inputs)?;
        Ok(result)
    }

    /// For an operation whose result has this tensor's shape.
    pub fn map(&self, operation: Rc<dyn Operation>, inputs: &[Option<&Self>]) -> Result<Self> {
        self.apply(operation, inputs, self.shape.clone(), Dtype::F32)
    }

    /// An f32 copy, if this tensor is in a block format.
    pub fn decoded(&self) -> Result<Option<Self>> {
        (self.format().block > 1)
            .then(|| self.map(Rc::new(Elementwise::copy(self.shape.count())), &[Some(self)]))
            .transpose()
    }

    /// Gives a new f32 tensor, unless there is an `out`.
    pub fn apply_into(
        &self,
        operation: Rc<dyn Operation>,
        inputs: &[Option<&Self>],
        shape: Shape,
        out: Option<&Self>,
    ) -> Result<Option<Self>> {
        let Some(out) = out else { return self.apply(operation, inputs, shape, Dtype::F32).map(Some) };
        if out.dtype() != Dtype::F32 {
            return Err(error!(InvalidArgument, "out must be an f32 tensor, but is {}", out.dtype().format().name));
        }
        if out.shape != shape {
            return Err(error!(ShapeMismatch, "out must have the result's shape {shape}, but has {}", out.shape));
        }
        out.heap().finish_readings(Some(out));
        out.overwrite(operation, inputs).map(|()| None)
    }

    pub fn transpose(&self, order: Option<&[u64]>) -> Result<Self> {
        let (shape, operation) = Transpose::new(&self.shape, order)?;
        self.apply(
            Rc::new(operation),
            &[Some(self)],
            shape,
            if self.format().block > 1 { Dtype::F32 } else { self.dtype() },
        )
    }

    /// Makes an operation along the last axis work along another. A negative axis counts from the end.
    pub fn along_axis(
        &self,
        name: &str,
        axis: Option<i64>,
        along_last: &dyn Fn(&Self) -> Result<Self>,
    ) -> Result<Self> {
        let (shape, Some(axis)) = (&self.shape, axis) else { return along_last(self) };
        let (outer, rest) = shape.split_at(shape.axis(name, axis)?);
        if rest.len() == 1 || shape.count() == 0 {
            return along_last(self);
        }
        let rows =
            self.reshape(Shape::from_sizes(name, &[count(outer), rest[0], count(&rest[1..])])?)?.transpose(None)?;
        along_last(&rows)?.transpose(None)?.reshape(shape.clone())
    }

    /// Overwrites this tensor with another of as many elements, converting the dtype.
    pub(super) fn copy_from(&self, source: &Self) -> Result {
        let count = self.shape.count();
        let Some(codes) = self.format().codes() else {
            return self.overwrite(Rc::new(Elementwise::copy(count)), &[Some(source)]);
        };
        let rounds = source.dtype() != self.dtype();
        if rounds {
            self.format().check_rounds("write")?;
        }
        self.overwrite(
            Rc::new(BlockCopy { count, rounded_bits: codes.rounded_bits.filter(|_| rounds) }),
            &[Some(source)],
        )
    }

    fn overwrite(&self, operation: Rc<dyn Operation>, inputs: &[Option<&Self>]) -> Result {
        if inputs.iter().flatten().any(|input| !Rc::ptr_eq(input.heap(), self.heap())) {
            return Err(error!(DeviceLost, "a tensor belongs to a GPU device that was lost and has been replaced"));
        }
        if self.shape.count() == 0 {
            return Ok(());
        }
        room()?;
        let read = || inputs.iter().enumerate().map(|(index, input)| input.filter(|_| operation.reads(index)));
        // No buffer can be bound both to read and to write.
        if read().flatten().any(|input| Rc::ptr_eq(&input.storage, &self.storage)) {
            return self.copy_from(&self.apply(operation.clone(), inputs, self.shape.clone(), self.dtype())?);
        }

        let (mut causes, mut held) = (Vec::new(), Vec::with_capacity(inputs.len()));
        for input in read() {
            input.iter().for_each(|input| input.collect_causes(&mut causes));
            held.push(input.map(|input| input.storage.buffer().map(|buffer| (buffer, input.operand))).transpose()?);
        }
        let views: Vec<_> = held
            .iter()
            .map(|input| input.as_ref().map(|(buffer, operand)| View { buffer: &**buffer, operand: *operand }))
            .collect();
        let output = View { buffer: &*self.buffer_to_overwrite()?, operand: self.operand };
        self.backend().run(operation, &views, output, &mut causes)?;
        self.written(causes);
        Ok(())
    }
}
