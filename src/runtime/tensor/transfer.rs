//! Values into and out of tensors.

use super::{Home, Tensor};
use crate::backend::gpu::{Buffer, Download};
use crate::core::error::{Result, error};
use crate::core::shape::{List, Shape, count};
use crate::cpu::memory::{LINE, Source};
use crate::host::{Completion, HostArray, ReadbackTarget};
use crate::plan::ranges::CopyRanges;
use crate::problem::Dtype;
use std::{ops::Range, pin::Pin, rc::Rc};
use wasm_bindgen::JsValue;

impl Tensor {
    pub fn zeros(home: &Rc<Home>, shape: Shape, dtype: Dtype) -> Result<Self> {
        let tensor = Self::allocate(home, "the tensor", shape, dtype, false)?;
        if let Some(gpu) = &home.gpu {
            tensor.written(vec![gpu.clear(&tensor.storage.buffer()?)]);
        }
        Ok(tensor)
    }

    /// `bytes` holds `length` values of `dtype`, padded to a whole word.
    pub fn upload(home: &Rc<Home>, shape: Shape, dtype: Dtype, bytes: &HostArray, length: u64) -> Result<Self> {
        let tensor = Self::allocate(home, "the tensor", shape, dtype, true)?;
        let (shape, wanted) = (&tensor.shape, tensor.shape.count());
        if length != wanted as u64 {
            return Err(error!(
                ShapeMismatch,
                "tensor: values must have {wanted} values for shape {shape}, but has {length}"
            ));
        }
        tensor.write_bytes(bytes)?;
        Ok(tensor)
    }

    pub fn from_buffer(home: &Rc<Home>, buffer: &JsValue, size: u64, offset: u64, shape: Shape) -> Result<Self> {
        let gpu = home
            .gpu
            .as_ref()
            .ok_or_else(|| error!(Unavailable, "fromBuffer: this context's tensors are on the CPU"))?;
        let tensor = Self::allocate(home, "the tensor", shape, Dtype::F32, true)?;
        let (shape, bytes) = (&tensor.shape, tensor.bytes());
        if offset + bytes as u64 > size {
            let needs = format!("{bytes} bytes from offset {offset} for shape {shape}");
            return Err(error!(ShapeMismatch, "fromBuffer: buffer must hold {needs}, but its size is {size}"));
        }
        // What is queued may write the source, if that is another tensor's storage.
        gpu.flush();
        let own = tensor.storage.buffer()?;
        tensor.written(vec![own.allocated.clone(), gpu.copy_foreign(buffer, offset as f64, &own, bytes)]);
        Ok(tensor)
    }

    fn written(&self, causes: Vec<Completion>) {
        self.storage.history.borrow_mut().overwrite(self.elements(), causes);
    }

    /// The elements that `length` values cover from `row` on.
    fn rows_to_write(&self, row: u64, length: u64) -> Result<Range<usize>> {
        let (rows, width) = self.shape.split_first().map_or((1, 1), |(&rows, row)| (rows as u64, count(row) as u64));
        let given = length.checked_div(width).unwrap_or(0);
        if given * width != length {
            return Err(error!(ShapeMismatch, "write: values must be whole rows of {width}, but there are {length}"));
        }
        if row + given > rows {
            return Err(error!(
                ShapeMismatch,
                "write: values must fit within {rows} rows, but are {given} rows from row {row}"
            ));
        }
        Ok((row * width) as usize..(row * width + length) as usize)
    }

    /// `bytes` is as for [`Self::upload`].
    pub fn write_values(&self, row: u64, bytes: &HostArray, length: u64) -> Result {
        let target = self.part(self.rows_to_write(row, length)?)?;
        let whole_words = (target.offset * self.dtype.bytes()).is_multiple_of(4) && target.bytes().is_multiple_of(4);
        if self.home().gpu.is_none() || (whole_words && !self.storage.buffer()?.queued.get()) {
            return target.write_bytes(bytes);
        }
        // The values take their turn in the queue.
        target.copy_from(&Self::upload(self.home(), target.shape.clone(), self.dtype, bytes, length)?)
    }

    pub fn write_tensor(&self, row: u64, source: &Self) -> Result {
        let width = self.shape.get(1..).unwrap_or(&[]);
        if source.shape.len() > 1 && *source.shape != *width && source.shape[1..] != *width {
            let (width, given) = (List(width), &source.shape);
            return Err(error!(ShapeMismatch, "write: values must be rows of shape {width}, but have shape {given}"));
        }
        self.part(self.rows_to_write(row, source.shape.count() as u64)?)?.copy_from(source)
    }

    fn write_bytes(&self, bytes: &HostArray) -> Result {
        let start = self.offset * self.dtype.bytes();
        let mut causes = Vec::new();
        if let Some(gpu) = &self.home().gpu {
            let buffer = self.storage.buffer_to_write(gpu, self.bytes())?;
            causes = vec![buffer.allocated.clone(), gpu.write_bytes(&buffer, start, bytes)?];
        } else {
            let mut data = self.storage.data.borrow_mut();
            bytes.copy_bytes(&mut bytemuck::cast_slice_mut(data.floats())[start..start + self.bytes()])?;
        }
        self.written(causes);
        Ok(())
    }

    /// The error that a read is already known to end in, or else what it must still wait for.
    pub(super) fn pending_causes(&self) -> Result<Vec<Completion>> {
        self.home().gpu.as_ref().map_or(Ok(()), |gpu| gpu.alive())?;
        let causes = self.causes();
        causes.iter().try_for_each(Completion::so_far)?;
        Ok(causes)
    }

    /// Takes the values as they are now. The future puts them in `out`, or in a new array.
    pub fn read(&self, out: Option<HostArray>) -> Result<Pin<Box<dyn Future<Output = Result<HostArray>>>>> {
        let length = self.shape.count();
        if let Some(given) = out.as_ref().map(HostArray::length).filter(|&given| given != length as u64) {
            return Err(error!(
                ShapeMismatch,
                "read: out must have {length} values for shape {}, but has {given}", self.shape
            ));
        }
        let mut causes = self.pending_causes()?;
        let is_new = out.is_none();
        let out = out.map_or_else(|| HostArray::allocate(length), Ok)?;
        let Some(gpu) = self.home().gpu.clone() else {
            self.read_on_cpu(&out)?;
            return Ok(Box::pin(std::future::ready(Ok(out))));
        };

        let mut download = Download::new(&gpu);
        if self.dtype == Dtype::F32 {
            download.append(&self.storage.buffer()?, self.elements());
        } else {
            // In chunks, since the whole may not fit a buffer as f32.
            let chunk = gpu.chunk_elements(length);
            for start in (0..length).step_by(chunk) {
                let halves = self.part(start..length.min(start + chunk))?;
                let floats = self.allocate_result(halves.shape.clone(), Dtype::F32)?;
                floats.copy_from(&halves)?;
                download.append(&floats.storage.buffer()?, floats.elements());
                causes.extend(floats.causes());
            }
        }
        gpu.flush();
        Ok(Box::pin(async move {
            download
                .receive_into(&ReadbackTarget::new(&out, CopyRanges::contiguous(0, length), is_new), causes)
                .await?;
            Ok(out)
        }))
    }

    fn read_on_cpu(&self, out: &HostArray) -> Result {
        let (data, length) = (self.storage.data.borrow(), self.shape.count());
        let source = data.source(self.dtype);
        if let Source::F32(values) = source {
            return out.scatter(&CopyRanges::contiguous(0, length), &values[self.elements()]);
        }
        let mut spare = [0.0; LINE];
        (0..length).step_by(LINE).try_for_each(|start| {
            let line = source.line(self.offset + start, 1, &mut spare[..LINE.min(length - start)]);
            out.scatter(&CopyRanges::contiguous(start, line.len()), line)
        })
    }

    /// Submits what is queued, and gives the storage with this tensor's bytes in it.
    pub fn lend(&self) -> Result<(Rc<Buffer>, Range<usize>)> {
        let buffer = self.storage.buffer()?;
        self.pending_causes()?;
        self.home().gpu.iter().for_each(|gpu| gpu.flush());
        let start = self.offset * self.dtype.bytes();
        Ok((buffer, start..start + self.bytes()))
    }
}
