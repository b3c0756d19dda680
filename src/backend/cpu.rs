//! Tensors in wasm memory. Everything is done before it returns.

use super::interface::{Backend, Buffer, Fill, Pending, Read, View, overflow, own};
use crate::core::error::{Result, error};
use crate::core::memory::{Reader, Writer, zeroed};
use crate::core::ranges::CopyRanges;
use crate::host::{Completion, HostArray, room};
use crate::kernel::profile::Limits;
use crate::ops::operation::Operation;
use std::{cell::RefCell, future::ready, ops::Range};
use wasm_bindgen::JsValue;

pub struct Cpu;

struct Words(RefCell<Vec<f32>>);

fn words(buffer: &dyn Buffer) -> &RefCell<Vec<f32>> {
    &own::<Words>(buffer).0
}

impl Buffer for Words {
    fn is_void(&self) -> bool {
        false
    }

    fn accepts_write(&self, _: Range<usize>) -> bool {
        true
    }
}

impl Backend for Cpu {
    fn limits(&self) -> Limits {
        Limits {
            // Rust allows no larger allocation in 32 bits.
            max_buffer_bytes: (1 << 31) - 16,
            // Keeps the temporary buffers of work that is cut into pieces small.
            max_binding_bytes: 16 << 20,
            max_groups_per_axis: u32::MAX,
            submit_work: u64::MAX,
            block_elements: 1 << 22,
        }
    }

    fn alloc(&self, bytes: usize, _: Fill, _: &mut Vec<Completion>) -> Result<Box<dyn Buffer>> {
        let words = zeroed(bytes.div_ceil(4))?;
        // It may have come out of the reserve.
        room()?;
        Ok(Box::new(Words(RefCell::new(words))))
    }

    fn write(&self, to: &dyn Buffer, bytes: Range<usize>, values: &HostArray, _: &mut Vec<Completion>) -> Result {
        values.copy_bytes(&mut bytemuck::cast_slice_mut(&mut words(to).borrow_mut())[bytes])
    }

    fn read(&self, out: HostArray, _: bool) -> Box<dyn Read> {
        Box::new(Copying { out, filled: 0 })
    }

    fn run(
        &self,
        operation: &dyn Operation,
        inputs: &[Option<View>],
        output: View,
        causes: &mut Vec<Completion>,
    ) -> Result {
        let held: Vec<_> =
            inputs.iter().map(|input| input.map(|view| (view.operand, words(view.buffer).borrow()))).collect();
        let readers: Vec<_> =
            held.iter().map(|input| input.as_ref().map(|(operand, words)| Reader::new(*operand, words))).collect();
        let mut result = words(output.buffer).borrow_mut();
        let mut writer = Writer::new(output.operand, &mut result);
        operation.compute(&readers, &mut writer)?;
        if writer.overflowed {
            causes.push(Completion::settled(Err(overflow(output.operand.dtype))));
        }
        Ok(())
    }

    fn import(&self, _: &JsValue, _: u64, _: &dyn Buffer, _: usize, _: &mut Vec<Completion>) -> Result {
        Err(error!(Unavailable, "fromBuffer: this context's tensors are on the CPU"))
    }

    fn export(&self, _: &dyn Buffer) -> Result<JsValue> {
        Err(error!(Unavailable, "the tensor is on the CPU, so it has no GPU buffer"))
    }

    fn alive(&self) -> Result {
        Ok(())
    }

    fn sync(&self) -> Pending {
        Box::pin(ready(Ok(())))
    }

    fn pooled_bytes(&self) -> u64 {
        0
    }

    fn close(&self, _: bool) {}
}

struct Copying {
    out: HostArray,
    filled: usize,
}

impl Read for Copying {
    fn append(&mut self, from: &dyn Buffer, range: Range<usize>) -> Result {
        let place = CopyRanges::contiguous(self.filled, range.len());
        self.filled += range.len();
        self.out.scatter(&place, &words(from).borrow()[range])
    }

    fn finish(self: Box<Self>, causes: Vec<Completion>) -> Pending<HostArray> {
        Box::pin(ready(causes.iter().try_for_each(Completion::so_far).map(|()| self.out)))
    }
}
