//! Runs an operation on tensors.

use crate::backend::interface::Fill;
use crate::view::Tensor;
use arrayvec::ArrayVec;
use std::rc::Rc;
use tilemul_arithmetic::elementwise::{Argument, Elementwise};
use tilemul_arithmetic::expression::{Function, MAX_ARITY};
use tilemul_core::dtype::Dtype;
use tilemul_core::error::{Result, error};
use tilemul_core::shape::{MAX_ELEMENTS, Shape, count};
use tilemul_host::room;
use tilemul_ops::block_copy::BlockCopy;
use tilemul_ops::concat::{Concat, MAX_PIECES};
use tilemul_ops::crop::Crop;
use tilemul_ops::lookup::Lookup;
use tilemul_ops::operation::Operation;
use tilemul_ops::transpose::Transpose;
use tilemul_planner::{Step, Work};

/// An argument of an element-wise function.
#[derive(Clone, Copy)]
pub enum Term<'a> {
    Tensor(&'a Tensor),
    Number(f32),
}

impl Tensor {
    pub fn apply(
        &self,
        operation: Rc<dyn Operation>,
        inputs: &[Option<&Self>],
        shape: Shape,
        dtype: Dtype,
    ) -> Result<Self> {
        // No operation is run for an empty result, so that gets its buffer now.
        let result = match shape.count() {
            0 => Self::allocate(&self.heap, "the result", shape, dtype, Fill::Operation)?,
            _ => Self::declare(&self.heap, "the result", shape, dtype)?,
        };
        result.overwrite(operation, inputs)?;
        Ok(result)
    }

    /// Applies an operation whose result has this tensor's shape.
    pub fn map(&self, operation: Rc<dyn Operation>, inputs: &[Option<&Self>]) -> Result<Self> {
        self.apply(operation, inputs, self.shape.clone(), Dtype::F32)
    }

    /// Gives an f32 copy, if this tensor is in a block format.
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
        out.prepare_to_write();
        out.overwrite(operation, inputs).map(|()| None)
    }

    /// Applies a function to this tensor and to as many of the others as it takes. The result is as for `apply_into`.
    pub fn elementwise(&self, function: Function, others: [Term; 2], out: Option<&Self>) -> Result<Option<Self>> {
        let (mut arguments, mut inputs) = (ArrayVec::<_, MAX_ARITY>::new(), ArrayVec::<_, MAX_ARITY>::new());
        for &term in &[Term::Tensor(self), others[0], others[1]][..function.definition().arity] {
            arguments.push(match term {
                Term::Number(number) => Argument::Number(number),
                Term::Tensor(tensor) => {
                    inputs.push(Some(tensor));
                    Argument::Tensor(&tensor.shape)
                }
            });
        }
        let (shape, operation) = Elementwise::new(function, &arguments)?;
        self.apply_into(Rc::new(operation), &inputs, shape, out)
    }

    pub fn combine(&self, function: Function, other: Term) -> Result<Self> {
        Ok(self.elementwise(function, [other; 2], None)?.expect("there is no `out`"))
    }

    pub fn crop(&self, starts: &[i64], ends: &[i64], steps: &[i64]) -> Result<Self> {
        let (shape, Crop { source, copy }) = Crop::new(&self.shape, starts, ends, steps)?;
        self.apply(Rc::new(copy), &[Some(&self.flat_view(source)?)], shape, Dtype::F32)
    }

    /// There must be a tensor, or more.
    pub fn concat(tensors: &[&Self], axis: i64) -> Result<Self> {
        let (shape, concat) = Concat::new(&mut tensors.iter().map(|tensor| &tensor.shape), axis)?;
        if tensors.len() <= MAX_PIECES {
            let inputs: ArrayVec<_, MAX_PIECES> = tensors.iter().copied().map(Some).collect();
            return tensors[0].apply(Rc::new(concat), &inputs, shape, Dtype::F32);
        }
        let mut parts = ArrayVec::<_, MAX_PIECES>::new();
        for group in tensors.chunks(tensors.len().div_ceil(MAX_PIECES).max(MAX_PIECES)) {
            parts.push(Self::concat(group, axis)?);
        }
        Self::concat(&parts.iter().collect::<ArrayVec<_, MAX_PIECES>>(), axis)
    }

    /// Indices that `are_integers` come as `INTEGER_BIAS` says.
    pub fn gather(&self, indices: &Self, axis: i64, are_integers: bool, keeps_dtype: bool) -> Result<Self> {
        let dtype = if keeps_dtype { self.dtype() } else { Dtype::F32 };
        let (shape, lookup) = Lookup::gather(&self.shape, &indices.shape, axis, are_integers, dtype)?;
        self.apply(Rc::new(lookup), &[Some(indices), Some(self)], shape, dtype)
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
    pub(crate) fn copy_from(&self, source: &Self) -> Result {
        let count = self.shape.count();
        let rounds = source.dtype() != self.dtype();
        if self.format().block == 1 && (rounds || !self.dtype().is_integer()) {
            return self.overwrite(Rc::new(Elementwise::copy(count)), &[Some(source)]);
        }
        if rounds {
            self.format().check_rounds("write")?;
        }
        let rounded_bits = self.format().codes().map_or(Some(1), |codes| codes.rounded_bits).filter(|_| rounds);
        self.overwrite(Rc::new(BlockCopy { count, rounded_bits }), &[Some(source)])
    }

    fn overwrite(&self, operation: Rc<dyn Operation>, inputs: &[Option<&Self>]) -> Result {
        if inputs.iter().flatten().any(|input| !Rc::ptr_eq(&input.heap, &self.heap)) {
            return Err(error!(
                DeviceLost,
                "a tensor belongs to a GPU device that was lost and has been replaced. Upload it again"
            ));
        }
        if self.shape.count() == 0 {
            return Ok(());
        }
        if !operation.takes_tables() {
            let operands = inputs.iter().flatten().chain([&self]);
            if let Some(Self { shape, .. }) = operands.copied().find(|operand| operand.shape.count() > MAX_ELEMENTS) {
                let advice = "Take slices of it, or use search or gather";
                return Err(error!(
                    TooLarge,
                    "an operand of shape {shape} is over the limit of 2^29 elements. {advice}"
                ));
            }
        }
        room()?;
        let read = || inputs.iter().enumerate().map(|(index, input)| input.filter(|_| operation.reads(index)));
        // No buffer can be bound both to read and to write.
        if read().flatten().any(|input| Rc::ptr_eq(&input.storage, &self.storage)) {
            return self.copy_from(&self.apply(operation.clone(), inputs, self.shape.clone(), self.dtype())?);
        }
        self.heap.enqueue(|queue| {
            let inputs = read().map(|input| input.map(|input| input.place_in(queue))).collect();
            Step { work: Work::Operation(operation.clone(), self.place_in(queue)), inputs }
        })
    }
}
