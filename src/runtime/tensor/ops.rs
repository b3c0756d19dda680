//! Operations that make a tensor from tensors.

use super::Tensor;
use crate::backend::gpu::{Download, Gpu, Operands, Usage};
use crate::core::error::{Error, Result, error};
use crate::core::shape::{Shape, count};
use crate::cpu::{self, memory::Source};
use crate::host::Completion;
use crate::plan::{self, dispatch::Plan, ranges::CopyRanges, rows::Rows};
use crate::problem::{self, A, C, Dtype, Elementwise, Gemm, Problem, RowOp};
use std::rc::Rc;

/// `A`, `B` and `BIAS`.
type Inputs<'a> = [Option<&'a Tensor>; 3];

fn overflow() -> Error {
    error!(InvalidArgument, "write: values must be at most 65504 in size to fit f16, but one was larger")
}

impl Tensor {
    pub fn matmul(&self, other: &Self, bias: Option<&Self>, gemm: Gemm, out: Option<&Self>) -> Result<Option<Self>> {
        let (shape, problem) = problem::matmul(&self.shape, &other.shape, bias.map(|bias| &bias.shape), gemm)?;
        self.produce(shape, problem, [Some(self), Some(other), bias], out)
    }

    /// Without `other`, the second operand is `scalar`.
    pub fn elementwise(
        &self,
        op: Elementwise,
        other: Option<&Self>,
        scalar: f32,
        out: Option<&Self>,
    ) -> Result<Option<Self>> {
        let (shape, problem) = problem::elementwise(op, &self.shape, other.map(|other| &other.shape), scalar)?;
        self.produce(shape, problem, [Some(self), other, None], out)
    }

    pub fn transpose(&self, order: Option<&[u64]>) -> Result<Self> {
        let (shape, problem) = problem::transpose(&self.shape, order)?;
        let result = self.allocate_result(shape, self.dtype)?;
        result.compute(problem, [Some(self), None, None])?;
        Ok(result)
    }

    pub fn along_rows(&self, op: RowOp) -> Result<Self> {
        let rows = self.rows(if op == RowOp::Softmax { "softmax" } else { "normalize" })?;
        let result = self.allocate_result(self.shape.clone(), Dtype::F32)?;
        if let Some(gpu) = &self.home().gpu {
            result.queue(gpu, &plan::rows::plan(op, &rows, &gpu.info.get()), [Some(self), None, None])?;
        } else if rows.length > 0 {
            result.copy_from(self)?;
            let mut data = result.storage.data.borrow_mut();
            data.floats().chunks_mut(rows.length).for_each(|row| cpu::rows::transform(op, row));
        }
        Ok(result)
    }

    pub(super) fn rows(&self, operation: &str) -> Result<Rows> {
        let no_axis = || error!(ShapeMismatch, "{operation}: the tensor must have at least 1 axis, but has shape []");
        let (&length, leading) = self.shape.split_last().ok_or_else(no_axis)?;
        Ok(Rows { source: self.operand(), count: if length == 0 { 0 } else { count(leading) }, length })
    }

    /// Overwrites this tensor with another of as many elements, converting the dtype.
    pub(super) fn copy_from(&self, source: &Self) -> Result {
        self.compute(problem::convert(self.shape.count()), [Some(source), None, None])
    }

    pub(super) fn allocate_result(&self, shape: Shape, dtype: Dtype) -> Result<Self> {
        Self::allocate(self.home(), "the result", shape, dtype, false)
    }

    /// Gives a new tensor, unless there is an `out`.
    fn produce(&self, shape: Shape, problem: Problem, inputs: Inputs, out: Option<&Self>) -> Result<Option<Self>> {
        let Some(out) = out else {
            let result = self.allocate_result(shape, Dtype::F32)?;
            result.compute(problem, inputs)?;
            return Ok(Some(result));
        };
        if out.dtype != Dtype::F32 {
            return Err(error!(InvalidArgument, "out must be an f32 tensor, but is f16"));
        }
        if out.shape != shape {
            return Err(error!(ShapeMismatch, "out must have the result's shape {shape}, but has {}", out.shape));
        }
        out.compute(problem, inputs).map(|()| None)
    }

    /// CopyRanges a problem whose result is this tensor.
    fn compute(&self, mut problem: Problem, inputs: Inputs) -> Result {
        if inputs.iter().flatten().any(|input| !Rc::ptr_eq(input.home(), self.home())) {
            return Err(error!(DeviceLost, "a tensor belongs to a GPU device that was lost and has been replaced"));
        }
        // An ignored bias passes on neither its values nor its failures.
        let inputs = [0, 1, 2].map(|operand| inputs[operand].filter(|_| problem.operands[operand].is_some()));
        // No buffer can be bound both to read and to write.
        if inputs.iter().flatten().any(|input| Rc::ptr_eq(&input.storage, &self.storage)) {
            let apart = self.allocate_result(self.shape.clone(), self.dtype)?;
            apart.compute(problem, inputs)?;
            return self.copy_from(&apart);
        }
        for (operand, input) in problem.operands.iter_mut().zip(inputs) {
            *operand = input.map(Self::operand);
        }
        problem.operands[C] = Some(self.operand());
        if let Some(gpu) = &self.home().gpu {
            return self.queue(gpu, &plan::plan(&problem, &gpu.info.get()), inputs);
        }

        let mut causes = causes_of(inputs);
        let data = inputs.map(|input| input.map(|input| (input.storage.data.borrow(), input.dtype)));
        let sources =
            data.each_ref().map(|held| held.as_ref().map_or(Source::F32(&[]), |(data, dtype)| data.source(*dtype)));
        if cpu::run(&problem, sources, self.storage.data.borrow_mut().target(self.dtype))? {
            causes.push(Completion::settled(Err(overflow())));
        }
        self.storage.history.borrow_mut().overwrite(self.elements(), causes);
        Ok(())
    }

    fn queue(&self, gpu: &Rc<Gpu>, plan: &Plan, inputs: Inputs) -> Result {
        let mut causes = causes_of(inputs);
        let mut buffers = [None, None, None, Some(self.storage.buffer_to_write(gpu, self.bytes())?)];
        for (buffer, input) in buffers.iter_mut().zip(inputs) {
            *buffer = input.map(|input| input.storage.buffer()).transpose()?;
        }
        // An invalid buffer would take the whole submit with it.
        causes
            .extend(buffers.iter().flatten().map(|buffer| &buffer.allocated).filter(|made| made.has_failed()).cloned());
        if !causes.iter().any(Completion::has_failed) && gpu.alive().is_ok() {
            let flag = (self.dtype == Dtype::F16).then(|| gpu.acquire(Usage::Storage, 4));
            let narrowing = flag.as_deref().filter(|_| inputs[A].is_some_and(|input| input.dtype == Dtype::F32));
            causes.extend(narrowing.map(|flag| gpu.clear(flag)));
            let operands =
                Operands { operands: buffers.each_ref().map(Option::as_ref), overflow_flag: flag.as_deref() };
            gpu.launch(plan, &operands, &mut causes);
            if let Some(flag) = narrowing {
                let mut download = Download::new(gpu);
                download.append(flag, 0..1);
                causes.push(Completion::of(Box::pin(check_flag(download))));
            }
        }
        self.storage.history.borrow_mut().overwrite(self.elements(), causes);
        Ok(())
    }
}

fn causes_of(inputs: Inputs) -> Vec<Completion> {
    let mut causes = Vec::new();
    for input in inputs.into_iter().flatten() {
        input.storage.history.borrow().collect(&input.elements(), &mut causes);
    }
    causes
}

async fn check_flag(download: Download) -> Result {
    let mut flag = [0.0f32];
    download.receive(&mut |_, memory| memory.gather(&CopyRanges::contiguous(0, 1), &mut flag)).await?;
    if flag[0].to_bits() == 0 { Ok(()) } else { Err(overflow()) }
}
