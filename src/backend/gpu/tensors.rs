//! The GPU as a [`Backend`].

use super::Gpu;
use super::download::Download;
use super::pool::{PooledBuffer, Usage};
use super::queue::Resources;
use crate::backend::interface::{Backend, Buffer, Fill, Pending, Read, View, operands, own};

use crate::core::error::Result;
use crate::core::ranges::CopyRanges;
use crate::host::{Completion, HostArray, ReadbackTarget};
use crate::kernel::{dispatch::Resource, profile::Limits};
use crate::ops::operation::{Operands, Operation};
use std::{ops::Range, rc::Rc};
use wasm_bindgen::JsValue;

impl Buffer for PooledBuffer {
    fn is_void(&self) -> bool {
        self.allocated.has_failed()
    }

    fn accepts_write(&self, bytes: Range<usize>) -> bool {
        bytes.start.is_multiple_of(4) && bytes.end.is_multiple_of(4) && !self.gpu.is_queued(self)
    }
}

fn pooled(buffer: &dyn Buffer) -> &PooledBuffer {
    own(buffer)
}

impl Backend for Rc<Gpu> {
    fn limits(&self) -> Limits {
        self.profile.borrow().limits
    }

    fn alloc(&self, bytes: usize, fill: Fill, causes: &mut Vec<Completion>) -> Result<Box<dyn Buffer>> {
        let buffer =
            if fill == Fill::Write { self.acquire_unqueued(bytes) } else { self.acquire(Usage::Storage, bytes) };
        if fill == Fill::Zeros {
            causes.push(self.clear(&buffer));
        }
        Ok(Box::new(buffer))
    }

    fn write(&self, to: &dyn Buffer, bytes: Range<usize>, values: &HostArray, causes: &mut Vec<Completion>) -> Result {
        causes.push(self.write_bytes(pooled(to), bytes.start, values)?);
        Ok(())
    }

    fn read(&self, out: HostArray, spoilable: bool) -> Box<dyn Read> {
        Box::new(Reading { gpu: self.clone(), download: Download::new(self), out, spoilable })
    }

    fn run(
        &self,
        operation: Rc<dyn Operation>,
        inputs: &[Option<View>],
        output: View,
        causes: &mut Vec<Completion>,
    ) -> Result {
        // An invalid buffer would take the whole submit with it.
        let void = inputs.iter().flatten().chain([&output]).find(|view| view.buffer.is_void());
        causes.extend(void.map(|view| pooled(view.buffer).allocated.clone()));
        if causes.iter().any(Completion::has_failed) || Gpu::alive(self).is_err() {
            return Ok(());
        }
        let operands = Operands { whole_bytes: self.limits().window_bytes(), ..operands(inputs, output) };
        let plan = operation.plan(&operands, &self.profile.borrow());
        let may_refuse = plan
            .dispatches
            .iter()
            .flat_map(|dispatch| &dispatch.bindings)
            .any(|binding| binding.resource == Resource::Refusal);
        let slot = may_refuse.then(|| self.refusal_slot(operation.clone(), output.operand.dtype));
        let resources = Resources {
            input: &|index| inputs[index].map(|view| &**pooled(view.buffer)),
            output: pooled(output.buffer),
            refusal: slot.as_ref().map(|(buffer, offset, _)| (buffer, *offset)),
        };
        if self.launch(&plan, &resources, causes) {
            self.check_kernels(&plan, &*operation, &operands, causes);
        }
        self.observe(&plan, &*operation, &operands);
        causes.extend(slot.map(|(_, _, verdict)| verdict));
        Ok(())
    }

    fn import(
        &self,
        from: &JsValue,
        offset: u64,
        to: &dyn Buffer,
        bytes: usize,
        causes: &mut Vec<Completion>,
    ) -> Result {
        causes.push(Gpu::import(self, from, offset, pooled(to), bytes));
        Ok(())
    }

    fn export(&self, buffer: &dyn Buffer) -> Result<JsValue> {
        self.flush();
        pooled(buffer).is_lent.set(true);
        Ok(pooled(buffer).as_js().clone())
    }

    fn alive(&self) -> Result {
        Gpu::alive(self)
    }

    fn sync(&self) -> Pending {
        // Only a read-back tells a lost device from one that has finished.
        self.seal();
        let (gpu, finished) = (self.clone(), self.request_audit());
        self.seal();
        Box::pin(async move { gpu.hasten(&finished).await })
    }

    fn pooled_bytes(&self) -> u64 {
        self.pool.borrow().bytes
    }

    fn close(&self, is_idle: bool) {
        self.fetch_refusals();
        self.flush();
        self.is_closed.set(true);
        self.empty_pool();
        if is_idle {
            self.abandon_ledger();
        }
    }
}

struct Reading {
    gpu: Rc<Gpu>,
    download: Download,
    out: HostArray,
    spoilable: bool,
}

impl Read for Reading {
    fn append(&mut self, from: &dyn Buffer, words: Range<usize>) -> Result {
        self.download.append(pooled(from), words);
        Ok(())
    }

    fn finish(self: Box<Self>, causes: Vec<Completion>) -> Pending<HostArray> {
        let Self { gpu, download, out, spoilable } = *self;
        gpu.fetch_refusals();
        gpu.request_audit();
        gpu.seal();
        Box::pin(async move {
            let whole = CopyRanges::contiguous(0, out.length() as usize);
            download.receive_into(&ReadbackTarget::new(&out.clone().into(), whole, spoilable), causes).await?;
            Ok(out)
        })
    }
}
