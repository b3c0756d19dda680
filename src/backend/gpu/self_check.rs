//! Makes each variant of a product kernel prove itself on this device, since drivers do miscompile.

use super::download::Download;
use super::queue::Resources;
use super::{Gpu, PooledBuffer};
use crate::core::error::{Result, error};
use crate::core::layout::OUTPUT;
use crate::core::memory::zeroed;
use crate::core::ranges::CopyRanges;
use crate::host::{Completion, HostArray};
use crate::kernel::dispatch::Plan;
use crate::kernel::method::Method;
use crate::ops::matmul::Matmul;
use crate::ops::matmul::known_answer::KnownAnswer;
use crate::ops::operation::{Operands, Operation};
use std::{any::Any, rc::Rc};
use wasm_bindgen::JsValue;

impl Gpu {
    /// Queues a check of each product kernel in a plan that has had none, and adds those not yet passed to `causes`.
    pub fn check_kernels(
        self: &Rc<Self>,
        plan: &Plan,
        operation: &dyn Operation,
        operands: &Operands,
        causes: &mut Vec<Completion>,
    ) {
        let Some(product) = (operation as &dyn Any).downcast_ref::<Matmul>() else { return };
        let mut checks = None;
        for dispatch in &plan.dispatches {
            let Some(method) = dispatch.method else { continue };
            let pipeline = self.pipeline(dispatch);
            // A check that ended in some other failure has shown nothing, and is made again.
            let is_wrong = self.profile.borrow().is_broken(method);
            pipeline.proof.borrow_mut().take_if(|proof| proof.has_failed() && !is_wrong);
            if pipeline.proof.borrow().is_none() {
                let checks =
                    checks.get_or_insert_with(|| product.known_answers(method, operands, &self.profile.borrow()));
                let covers =
                    |check: &KnownAnswer| check.plan.dispatches.iter().any(|other| other.shader == dispatch.shader);
                if let Some(check) = checks.iter().position(covers).map(|index| checks.swap_remove(index)) {
                    let proof = Completion::default();
                    for covered in check.plan.dispatches.iter().map(|dispatch| self.pipeline(dispatch)) {
                        covered.proof.borrow_mut().get_or_insert_with(|| proof.clone());
                    }
                    proof.follow(self.run_check(check, method).unwrap_or_else(|error| Completion::settled(Err(error))));
                }
            }
            let proof = pipeline.proof.borrow().clone();
            causes.extend(proof.filter(|proof| !proof.has_succeeded() && !causes.iter().any(|cause| cause.is(proof))));
        }
    }

    fn run_check(self: &Rc<Self>, check: KnownAnswer, method: Method) -> Result<Completion> {
        let (mut causes, mut buffers) = (Vec::new(), Vec::<PooledBuffer>::new());
        for operand in 0..=OUTPUT {
            let words = check.contents(operand)?;
            let (values, buffer) = (HostArray::allocate(words.len())?, self.acquire_unqueued(words.len() * 4));
            values.scatter(&CopyRanges::contiguous(0, words.len()), &words)?;
            causes.push(self.write_with_batch(&buffer, values));
            buffers.push(buffer);
        }
        let resources = Resources { input: &|index| Some(&*buffers[index]), output: &buffers[OUTPUT], refusal: None };
        self.launch(&check.plan, &resources, &mut causes);
        let (gpu, mut download, mut result) = (self.clone(), Download::new(self), zeroed(check.result_words())?);
        download.append(&buffers[OUTPUT], 0..result.len());

        Ok(Completion::of(Box::pin(async move {
            gpu.hasten(&Completion::all(causes)).await?;
            download
                .receive(&mut |place, memory| {
                    memory.gather(&CopyRanges::contiguous(0, place.len()), &mut result[place])
                })
                .await?;
            if check.is_right(&result)? {
                return Ok(());
            }
            let reason = "it gave a wrong answer to a known product";
            gpu.retire(method, reason);
            Err(error!(GpuError, "the kernel {} is not used again: {reason}", method.name()))
        })))
    }

    /// Another kernel takes over from this one.
    pub(super) fn retire(&self, method: Method, reason: &str) {
        let mut profile = self.profile.borrow_mut();
        if !profile.broken.contains(&method) {
            profile.broken.push(method);
            drop(profile);
            let _ = self.on_fallback.call2(&JsValue::UNDEFINED, &method.name().into(), &reason.into());
        }
    }
}
