//! Puts values into tensors.

use crate::backend::interface::Fill;
use crate::heap::Heap;
use crate::view::Tensor;
use std::rc::Rc;
use tilemul_core::dtype::Dtype;
use tilemul_core::error::{Result, error};
use tilemul_core::shape::{List, Shape, count};
use tilemul_host::HostArray;
use wasm_bindgen::JsValue;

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
        // What is queued may write the source, if that is another tensor's storage.
        heap.send();
        let (tensor, mut causes) = (Self::allocate(heap, "the tensor", shape, Dtype::F32, Fill::Write)?, Vec::new());
        heap.backend.import(buffer, offset, &*tensor.storage.buffer()?, bytes, &mut causes)?;
        tensor.written(causes);
        Ok(tensor)
    }

    /// Gives a view of the elements that `length` values cover from `row` on. `name` is what an error calls them.
    pub(crate) fn rows_to_write(&self, name: &str, row: u64, length: u64) -> Result<Self> {
        let (rows, width) = self.shape.split_first().map_or((1, 1), |(&rows, row)| (rows as u64, count(row) as u64));
        let given = length.checked_div(width).unwrap_or(0);
        if given * width != length {
            return Err(error!(ShapeMismatch, "{name} must be whole rows of {width}, but there are {length}"));
        }
        if row.saturating_add(given) > rows {
            let end = row.saturating_add(given);
            return Err(error!(
                ShapeMismatch,
                "{name} must fit within {rows} rows, but from row {row} would need {end}"
            ));
        }
        let elements = (row * width) as usize..(row * width + length) as usize;
        self.check_on_blocks("write: the first row and the end", elements.clone())?;
        let target = self.flat_view(elements)?;
        target.prepare_to_write();
        Ok(target)
    }

    /// `bytes` is as for [`Self::upload`].
    pub fn write_values(&self, row: u64, bytes: &HostArray, length: u64) -> Result {
        let target = self.rows_to_write("write: values", row, length)?;
        let is_direct = self.format().planes.len() == 1 && self.storage.queued_as.get().is_none();
        if is_direct && self.storage.buffer()?.accepts_write(target.bytes()) {
            return target.write_bytes(bytes);
        }
        target.copy_from(&Self::upload(&self.heap, target.shape.clone(), self.dtype(), bytes, length)?)
    }

    pub fn write_tensor(&self, row: u64, source: &Self) -> Result {
        let width = self.shape.get(1..).unwrap_or(&[]);
        if source.shape.len() > 1 && *source.shape != *width && source.shape[1..] != *width {
            let (width, given) = (List(width), &source.shape);
            return Err(error!(ShapeMismatch, "write: values must be rows of shape {width}, but have shape {given}"));
        }
        self.rows_to_write("write: values", row, source.shape.count() as u64)?.copy_from(source)
    }

    fn write_bytes(&self, bytes: &HostArray) -> Result {
        let mut causes = Vec::new();
        if self.shape.count() == self.operand.capacity {
            self.storage.renew_if_void(self.backend())?;
        }
        self.backend().write(&*self.storage.buffer()?, self.bytes(), bytes, &mut causes)?;
        self.written(causes);
        Ok(())
    }
}
