//! The interface of the CPU and the GPU. Work takes effect in the order that it is asked for. A method that takes
//! `causes` adds to it the completions that its outcome rests on.

use std::{any::Any, ops::Range, rc::Rc};
use tilemul_core::dtype::{Dtype, Operand};
use tilemul_core::error::{Error, Result, error};
use tilemul_host::{Completion, HostArray, Pending};
use tilemul_kernel::profile::Limits;
use tilemul_ops::operation::Operation;
use wasm_bindgen::JsValue;

/// The CPU copies a read of up to this many words at once, and a longer one bit by bit.
pub const READ_AT_ONCE: usize = 1 << 22;

/// What a new buffer gets its contents from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fill {
    Zeros,
    Write,
    Operation,
    /// An operation fills it, and it is freed as soon as its readers are queued.
    Temporary,
}

/// Memory of one backend, which is freed when this is dropped.
pub trait Buffer: Any {
    /// Whether the allocation turned out to have failed.
    fn is_void(&self) -> bool;

    /// Whether `TensorBackend::write` can reach these bytes now. If not, they must be copied in by an operation.
    fn accepts_write(&self, bytes: Range<usize>) -> bool;
}

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub buffer: &'a dyn Buffer,
    pub operand: Operand,
}

pub trait TensorBackend {
    fn limits(&self) -> Limits;

    fn alloc(&self, bytes: usize, fill: Fill, causes: &mut Vec<Completion>) -> Result<Box<dyn Buffer>>;

    /// Copies before it returns. `values` is a `Uint8Array` of the bytes, padded to a whole word.
    fn write(&self, to: &dyn Buffer, bytes: Range<usize>, values: &HostArray, causes: &mut Vec<Completion>) -> Result;

    /// Starts to fill `out`, which keeps its contents until the values arrive, unless the backend `may_clobber` it.
    fn read(&self, out: HostArray, may_clobber: bool) -> Box<dyn Read>;

    /// Says that some operations will now be run one after another, with no turn for the page between them.
    fn start_batch(&self) {}

    /// The output must share no buffer with an input.
    fn run(
        &self,
        operation: &Rc<dyn Operation>,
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

    /// Submits all work on a buffer, and gives its `GPUBuffer`.
    fn export(&self, buffer: &dyn Buffer) -> Result<JsValue>;

    /// Gives an error once the device is lost.
    fn alive(&self) -> Result;

    /// Lets the work so far start.
    fn submit(&self);

    /// Ends when all work so far is done.
    fn sync(&self) -> Pending<'static>;

    /// Counts the bytes that are kept for reuse.
    fn pooled_bytes(&self) -> u64;

    /// From now on memory is given up as soon as its work is done. `is_idle` says that nobody awaits any work.
    fn close(&self, is_idle: bool);
}

/// A read-back of ranges that follow one another in its array.
pub trait Read {
    /// Takes the words as they are now.
    fn append(&mut self, from: &dyn Buffer, words: Range<usize>) -> Result;

    /// The read-back fails if one of `causes` does.
    fn finish(self: Box<Self>, causes: Vec<Completion>) -> Pending<'static, HostArray>;
}

/// A backend is given only buffers that it made.
pub fn own<T: Buffer>(buffer: &dyn Buffer) -> &T {
    (buffer as &dyn Any).downcast_ref().expect("the buffer is of this backend")
}

pub fn invalid_value(operation: &dyn Operation, dtype: Dtype, value: f32, elements: Option<Range<usize>>) -> Error {
    let rule =
        operation.requirement().unwrap_or_else(|| format!("write: values must be {}", dtype.format().requirement()));
    let value = HostArray::allocate(1).map(|array| array.filled(value).describe(0)).unwrap_or_default();
    Error { elements, ..error!(InvalidArgument, "{rule}, but one was {value}") }
}
