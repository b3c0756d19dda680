//! The one interface of the CPU and the GPU. Work takes effect in the order that it is asked for. A method that
//! takes `causes` adds to it the completions that its outcome rests on.

use crate::core::dtype::{Dtype, Operand};
use crate::core::error::{Error, Result, error};
use crate::host::{Completion, HostArray};
use crate::kernel::profile::Limits;
use crate::ops::operation::{Operands, Operation};
use std::{any::Any, ops::Range, pin::Pin, rc::Rc};
use wasm_bindgen::JsValue;

pub type Pending<T = ()> = Pin<Box<dyn Future<Output = Result<T>>>>;

/// What a new buffer gets its contents from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fill {
    Zeros,
    Write,
    Operation,
}

/// Memory of one backend, which is freed when this is dropped.
pub trait Buffer: Any {
    /// The allocation turned out to have failed.
    fn is_void(&self) -> bool;

    /// Whether `Backend::write` can reach these bytes now. If not, they must be copied in by an operation.
    fn accepts_write(&self, bytes: Range<usize>) -> bool;
}

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub buffer: &'a dyn Buffer,
    pub operand: Operand,
}

pub trait Backend: Any {
    fn limits(&self) -> Limits;

    fn alloc(&self, bytes: usize, fill: Fill, causes: &mut Vec<Completion>) -> Result<Box<dyn Buffer>>;

    /// Copies before it returns. `values` is a `Uint8Array` of the bytes, padded to a whole word.
    fn write(&self, to: &dyn Buffer, bytes: Range<usize>, values: &HostArray, causes: &mut Vec<Completion>) -> Result;

    /// Starts to fill `out`. Until then it keeps its contents, unless it is `spoilable`.
    fn read(&self, out: HostArray, spoilable: bool) -> Box<dyn Read>;

    /// The output shares no buffer with an input.
    fn run(
        &self,
        operation: Rc<dyn Operation>,
        inputs: &[Option<View>],
        output: View,
        causes: &mut Vec<Completion>,
    ) -> Result;

    /// Copies from a `GPUBuffer` of the application.
    fn import(
        &self,
        from: &JsValue,
        offset: u64,
        to: &dyn Buffer,
        bytes: usize,
        causes: &mut Vec<Completion>,
    ) -> Result;

    /// The `GPUBuffer`, with all work on it submitted.
    fn export(&self, buffer: &dyn Buffer) -> Result<JsValue>;

    /// An error once the device is lost.
    fn alive(&self) -> Result;

    /// Ends when all work so far is done.
    fn sync(&self) -> Pending;

    /// Kept for reuse.
    fn pooled_bytes(&self) -> u64;

    /// From now on memory is given up as soon as its work is done. `is_idle` says that nobody awaits any.
    fn close(&self, is_idle: bool);
}

/// A read-back of ranges that follow one another in its array.
pub trait Read {
    /// Takes the words as they are now.
    fn append(&mut self, from: &dyn Buffer, words: Range<usize>) -> Result;

    /// Fails if one of `causes` does.
    fn finish(self: Box<Self>, causes: Vec<Completion>) -> Pending<HostArray>;
}

pub fn operands(inputs: &[Option<View>], output: View) -> Operands {
    Operands::new(inputs.iter().map(|input| input.map(|view| view.operand)).collect(), output.operand)
}

/// A backend is given only buffers that it made.
pub(super) fn own<T: Buffer>(buffer: &dyn Buffer) -> &T {
    (buffer as &dyn Any).downcast_ref().expect("the buffer is of this backend")
}

/// The error for a value that an operation, or the dtype of its result, could not take.
pub(super) fn refusal(operation: &dyn Operation, dtype: Dtype, value: f32) -> Error {
    let demand = operation.demand().unwrap_or_else(|| format!("write: values must be {}", dtype.format().demand()));
    let value = HostArray::allocate(1).map(|array| array.filled(value).describe(0)).unwrap_or_default();
    error!(InvalidArgument, "{demand}, but one was {value}")
}
