//! Tensors on a GPU.

use super::error_flags::{ErrorFlags, Writer};
use super::plans::{Planned, Plans};
use crate::backend::interface::{Buffer, Fill, Read, TensorBackend, View, own};
use std::{cell::RefCell, ops::Range, rc::Rc};
use tilemul_core::error::Result;
use tilemul_core::ranges::CopyRanges;
use tilemul_gpu::Gpu;
use tilemul_gpu::batch::Command;
use tilemul_gpu::buffer::Usage;
use tilemul_gpu::download::Download;
use tilemul_gpu::interop::adopt_buffer;
use tilemul_gpu::launcher::Resources;
use tilemul_gpu::pool::PooledBuffer;
use tilemul_gpu::submitter::Submitter;
use tilemul_gpu::upload::write_bytes;
use tilemul_host::{Completion, HostArray, Pending, ReadbackTarget};
use tilemul_kernel::profile::Limits;
use tilemul_ops::operation::Operation;
use tilemul_rules::free_list::Lifetime;
use wasm_bindgen::JsValue;

struct TensorBuffer {
    pooled: PooledBuffer,
    submitter: Rc<Submitter>,
}

impl Buffer for TensorBuffer {
    fn is_void(&self) -> bool {
        self.pooled.allocated.has_failed()
    }

    fn accepts_write(&self, bytes: Range<usize>) -> bool {
        bytes.start.is_multiple_of(4) && bytes.end.is_multiple_of(4) && !self.submitter.is_queued(&self.pooled)
    }
}

fn pooled(buffer: &dyn Buffer) -> &PooledBuffer {
    &own::<TensorBuffer>(buffer).pooled
}

pub struct GpuTensors {
    gpu: Rc<Gpu>,
    submitter: Rc<Submitter>,
    error_flags: Rc<ErrorFlags>,
    plans: RefCell<Plans>,
}

impl GpuTensors {
    pub fn new(gpu: Rc<Gpu>) -> Self {
        let submitter = gpu.submitter.clone();
        Self { gpu, error_flags: ErrorFlags::new(submitter.clone()), submitter, plans: RefCell::default() }
    }
}

impl TensorBackend for GpuTensors {
    fn limits(&self) -> Limits {
        self.gpu.profile.limits()
    }

    fn alloc(&self, bytes: usize, fill: Fill, causes: &mut Vec<Completion>) -> Result<Box<dyn Buffer>> {
        let submitter = self.submitter.clone();
        let pooled = match fill {
            Fill::Write => submitter.acquire_unqueued(bytes),
            Fill::Zeros | Fill::Operation => submitter.pool.acquire(Usage::Storage, bytes, Lifetime::Long),
            Fill::Temporary => submitter.pool.acquire(Usage::Storage, bytes, Lifetime::Temporary),
        };
        if fill == Fill::Zeros {
            causes.push(submitter.clear(&pooled));
        }
        Ok(Box::new(TensorBuffer { pooled, submitter }))
    }

    fn write(&self, to: &dyn Buffer, bytes: Range<usize>, values: &HostArray, causes: &mut Vec<Completion>) -> Result {
        causes.push(write_bytes(&self.submitter, pooled(to), bytes.start, values)?);
        Ok(())
    }

    fn read(&self, out: HostArray, may_clobber: bool) -> Box<dyn Read> {
        let (submitter, error_flags) = (self.submitter.clone(), self.error_flags.clone());
        Box::new(Reading { download: Download::new(&submitter), submitter, error_flags, out, may_clobber })
    }

    fn run(
        &self,
        operation: &Rc<dyn Operation>,
        inputs: &[Option<View>],
        output: View,
        causes: &mut Vec<Completion>,
    ) -> Result {
        // An invalid buffer would take the whole submit with it.
        let void = inputs.iter().flatten().chain([&output]).find(|view| view.buffer.is_void());
        causes.extend(void.map(|view| pooled(view.buffer).allocated.clone()));
        if causes.iter().any(Completion::has_failed) || self.alive().is_err() {
            return Ok(());
        }
        let planned = self.plans.borrow_mut().get(&self.gpu, &**operation, inputs, output);
        let Planned { program, operands } = &*planned;
        let plan = &program.plan;
        let flag = plan.has_error_flag().then(|| {
            let (dtype, whole_bytes) = (output.operand.dtype, operands.whole_bytes);
            let is_bound_whole = dtype.format().storage_bytes(output.operand.capacity) <= whole_bytes;
            let knows_places = is_bound_whole && dtype.format().range.is_some() && operation.requirement().is_none();
            self.error_flags.next(Writer { operation: operation.clone(), dtype, knows_places })
        });
        let resources = Resources {
            input: &|index| inputs[index].map(|view| &**pooled(view.buffer)),
            output: pooled(output.buffer),
            error_flag: flag.as_ref().map(|flag| (&flag.buffer, flag.offset)),
        };
        self.gpu.execute(program, &**operation, operands, &resources, causes);
        self.gpu.tuner.observe(plan, &**operation, operands);
        causes.extend(flag.map(|flag| flag.verdict));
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
        // The copy has a submit of its own, since the source may be invalid.
        self.submitter.flush();
        let (from, to) = (adopt_buffer(&self.submitter.device.inner, from, offset + bytes as u64), pooled(to));
        causes.push(self.submitter.record(0, &mut |batch| {
            batch.uses(to);
            Command::Import { from: from.clone(), offset, to: Rc::clone(to), bytes }
        }));
        self.submitter.flush();
        Ok(())
    }

    fn export(&self, buffer: &dyn Buffer) -> Result<JsValue> {
        self.submitter.flush();
        pooled(buffer).is_lent.set(true);
        Ok(pooled(buffer).as_js().clone())
    }

    fn alive(&self) -> Result {
        self.submitter.device.alive()
    }

    fn submit(&self) {
        self.error_flags.fetch();
        self.submitter.seal();
    }

    fn sync(&self) -> Pending<'static> {
        // Only a read-back tells a lost device from one that has finished.
        self.submitter.seal();
        let (poller, finished) = (self.submitter.poller.clone(), self.submitter.request_proof());
        self.submitter.seal();
        Box::pin(async move { poller.wait(&finished).await })
    }

    fn pooled_bytes(&self) -> u64 {
        self.submitter.pool.bytes()
    }

    fn close(&self, is_idle: bool) {
        self.error_flags.fetch();
        self.submitter.close(is_idle);
    }
}

struct Reading {
    submitter: Rc<Submitter>,
    error_flags: Rc<ErrorFlags>,
    download: Download,
    out: HostArray,
    may_clobber: bool,
}

impl Read for Reading {
    fn append(&mut self, from: &dyn Buffer, words: Range<usize>) -> Result {
        self.download.append(pooled(from), words);
        Ok(())
    }

    fn finish(self: Box<Self>, causes: Vec<Completion>) -> Pending<'static, HostArray> {
        let Self { submitter, error_flags, download, out, may_clobber } = *self;
        error_flags.fetch();
        submitter.request_proof();
        submitter.seal();
        Box::pin(async move {
            let whole = CopyRanges::contiguous(0, out.length() as usize);
            download.receive_into(&ReadbackTarget::new(&out.clone().into(), whole, may_clobber), causes).await?;
            Ok(out)
        })
    }
}
