//! Values into and out of tensors.

use super::{Heap, Tensor};
use crate::backend::{Fill, Pending, Read};
use crate::core::dtype::Dtype;
use crate::core::error::{Result, error};
use crate::core::shape::{List, Shape, count};
use crate::host::{Completion, HostArray};
use crate::ops::elementwise::Elementwise;
use std::{ops::Range, rc::Rc};
use wasm_bindgen::JsValue;

/// Other dtypes are read in chunks, since the whole may not fit a buffer as f32.
const CONVERTED_ELEMENTS: usize = 1 << 20;

impl Tensor {
    pub fn zeros(heap: &Rc<Heap>, shape: Shape, dtype: Dtype) -> Result<Self> {
        Self::allocate(heap, "the tensor", shape, dtype, Fill::Zeros)
    }

    /// `bytes` is the storage of `length` values of `dtype`, padded to a whole word.
    pub fn upload(heap: &Rc<Heap>, shape: Shape, dtype: Dtype, bytes: &HostArray, length: u64) -> Result<Self> {
        let wanted = shape.count();
        if length != wanted as u64 {
            return Err(error!(
                ShapeMismatch,
                "tensor: values must have {wanted} values for shape {shape}, but has {length}"
            ));
        }
        let tensor = Self::allocate(heap, "the tensor", shape, dtype, Fill::Write)?;
        tensor.write_bytes(bytes)?;
        Ok(tensor)
    }

    pub fn from_buffer(heap: &Rc<Heap>, buffer: &JsValue, size: u64, offset: u64, shape: Shape) -> Result<Self> {
        let bytes = Dtype::F32.format().storage_bytes(shape.count());
        if offset.saturating_add(bytes as u64) > size {
            let needs = format!("{bytes} bytes from offset {offset} for shape {shape}");
            return Err(error!(ShapeMismatch, "fromBuffer: buffer must hold {needs}, but its size is {size}"));
        }
        let (tensor, mut causes) = (Self::allocate(heap, "the tensor", shape, Dtype::F32, Fill::Write)?, Vec::new());
        heap.backend.import(buffer, offset, &*tensor.storage.buffer()?, bytes, &mut causes)?;
        tensor.written(causes);
        Ok(tensor)
    }

    /// A view of the elements that `length` values cover from `row` on.
    fn rows_to_write(&self, row: u64, length: u64) -> Result<Self> {
        let (rows, width) = self.shape.split_first().map_or((1, 1), |(&rows, row)| (rows as u64, count(row) as u64));
        let given = length.checked_div(width).unwrap_or(0);
        if given * width != length {
            return Err(error!(ShapeMismatch, "write: values must be whole rows of {width}, but there are {length}"));
        }
        if row.saturating_add(given) > rows {
            return Err(error!(
                ShapeMismatch,
                "write: values must fit within {rows} rows, but are {given} rows from row {row}"
            ));
        }
        let elements = (row * width) as usize..(row * width + length) as usize;
        self.check_on_blocks("write: the first row and the end", elements.clone())?;
        let target = self.part(elements)?;
        self.heap().finish_readings(Some(&target));
        Ok(target)
    }

    /// `bytes` is as for [`Self::upload`].
    pub fn write_values(&self, row: u64, bytes: &HostArray, length: u64) -> Result {
        let target = self.rows_to_write(row, length)?;
        if self.format().planes.len() == 1 && self.storage.buffer()?.accepts_write(target.bytes()) {
            return target.write_bytes(bytes);
        }
        target.copy_from(&Self::upload(self.heap(), target.shape.clone(), self.dtype(), bytes, length)?)
    }

    pub fn write_tensor(&self, row: u64, source: &Self) -> Result {
        let width = self.shape.get(1..).unwrap_or(&[]);
        if source.shape.len() > 1 && *source.shape != *width && source.shape[1..] != *width {
            let (width, given) = (List(width), &source.shape);
            return Err(error!(ShapeMismatch, "write: values must be rows of shape {width}, but have shape {given}"));
        }
        self.rows_to_write(row, source.shape.count() as u64)?.copy_from(source)
    }

    fn write_bytes(&self, bytes: &HostArray) -> Result {
        let mut causes = Vec::new();
        self.backend().write(&*self.buffer_to_overwrite()?, self.bytes(), bytes, &mut causes)?;
        self.written(causes);
        Ok(())
    }

    /// The error that a read is already known to end in, or else what it must still wait for.
    pub(super) fn pending_causes(&self) -> Result<Vec<Completion>> {
        self.backend().alive()?;
        let mut causes = Vec::new();
        self.collect_causes(&mut causes);
        causes.iter().try_for_each(Completion::so_far)?;
        Ok(causes)
    }

    /// For an f32 tensor.
    pub(super) fn append_to(&self, read: &mut dyn Read, causes: &mut Vec<Completion>) -> Result {
        self.collect_causes(causes);
        read.append(&*self.storage.buffer()?, self.elements())
    }

    /// Takes the values as they are now. The future puts them in `out`, or in a new array.
    pub fn read(&self, out: Option<HostArray>) -> Result<Pending<HostArray>> {
        let length = self.shape.count();
        if let Some(given) = out.as_ref().map(HostArray::length).filter(|&given| given != length as u64) {
            return Err(error!(
                ShapeMismatch,
                "read: out must have {length} values for shape {}, but has {given}", self.shape
            ));
        }
        let (mut causes, is_new) = (self.pending_causes()?, out.is_none());
        let mut read = self.backend().read(out.map_or_else(|| HostArray::allocate(length), Ok)?, is_new);
        if self.dtype() == Dtype::F32 {
            self.append_to(&mut *read, &mut causes)?;
        } else {
            let chunk = CONVERTED_ELEMENTS.min(self.backend().limits().max_tensor_bytes() / 4);
            for start in (0..length).step_by(chunk) {
                let part = self.part(start..length.min(start + chunk))?;
                let floats = part.map(Rc::new(Elementwise::copy(part.shape.count())), &[Some(&part)])?;
                floats.append_to(&mut *read, &mut causes)?;
            }
        }
        Ok(read.finish(causes))
    }

    /// The `GPUBuffer`, and this tensor's bytes in it.
    pub fn lend(&self) -> Result<(JsValue, Range<usize>)> {
        if self.format().block > 1 {
            return Err(error!(
                InvalidArgument,
                "gpuBuffer: the tensor must be f32, f16 or bf16, but is {}",
                self.format().name
            ));
        }
        let buffer = self.backend().export(&*self.storage.buffer()?)?;
        self.pending_causes()?;
        Ok((buffer, self.bytes()))
    }
}
