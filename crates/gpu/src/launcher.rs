//! Turns a plan into commands.

use crate::batch::{Command, Launch};
use crate::buffer::{Buffer, Usage};
use crate::pipelines::{Pipeline, Pipelines};
use crate::submitter::Submitter;
use std::rc::Rc;
use tilemul_host::Completion;
use tilemul_kernel::dispatch::{self, Plan, Resource};
use tilemul_ops::operation::Operation;
use tilemul_rules::free_list::Lifetime;

/// The buffers that a plan's resources stand for, apart from its scratch.
pub struct Resources<'a> {
    pub input: &'a dyn Fn(usize) -> Option<&'a Rc<Buffer>>,
    pub output: &'a Rc<Buffer>,
    /// The flag is the word at this offset.
    pub error_flag: Option<(&'a Rc<Buffer>, usize)>,
}

/// A plan, with the pipeline of each of its dispatches.
pub struct Program {
    pub plan: Plan,
    pub pipelines: Vec<Rc<Pipeline>>,
    /// The plan is of this operation, if one stands in for the caller's.
    pub substitute: Option<Rc<dyn Operation>>,
}

impl Program {
    pub fn compiled(&self) -> Completion {
        Completion::all(self.pipelines.iter().map(|pipeline| pipeline.compiled.clone()).collect())
    }

    pub fn is_compiling(&self) -> bool {
        self.pipelines.iter().any(|pipeline| pipeline.compiled.is_pending())
    }

    pub fn failure(&self) -> Option<&Completion> {
        self.pipelines.iter().map(|pipeline| &pipeline.compiled).find(|compiled| compiled.has_failed())
    }
}

pub struct Launcher {
    pub submitter: Rc<Submitter>,
    pub pipelines: Pipelines,
}

impl Launcher {
    pub fn new(submitter: Rc<Submitter>) -> Rc<Self> {
        Rc::new(Self { pipelines: Pipelines::new(submitter.device.clone(), submitter.profile.clone()), submitter })
    }

    /// Starts to compile whatever the plan needs.
    pub fn compile(&self, plan: Plan) -> Program {
        Program {
            pipelines: plan.dispatches.iter().map(|dispatch| self.pipelines.get(dispatch)).collect(),
            plan,
            substitute: None,
        }
    }

    /// Queues a program, and adds the completion of each submit that it joins to `causes`.
    pub fn launch(&self, program: &Program, resources: &Resources, causes: &mut Vec<Completion>) {
        let mut note = |completion: Completion| {
            if !causes.last().is_some_and(|last| last.is(&completion)) {
                causes.push(completion);
            }
        };
        // A failed pipeline would take the whole submit with it.
        if let Some(failure) = program.failure() {
            return note(failure.clone());
        }
        let (submitter, limits) = (&self.submitter, self.submitter.profile.limits());
        let most_bound = if submitter.profile.get().binds_exactly { 0 } else { limits.max_binding_bytes / 16 * 16 };
        let acquire = |&bytes| submitter.pool.acquire(Usage::Storage, bytes, Lifetime::Temporary);
        let scratch: Vec<_> = program.plan.scratch.iter().map(acquire).collect();
        let resolve = |resource| match resource {
            Resource::Input(index) => (resources.input)(index).map(|buffer| (buffer, 0)),
            Resource::Output => Some((resources.output, 0)),
            Resource::Scratch(index) => Some((&*scratch[index], 0)),
            Resource::ErrorFlag => resources.error_flag,
        };
        for (dispatch, pipeline) in program.plan.dispatches.iter().zip(&program.pipelines) {
            if let Some(index) = dispatch.clear {
                note(submitter.clear(&scratch[index]));
            }
            note(submitter.record(dispatch.work, &mut |batch| {
                batch.uses_pipeline(pipeline);
                let first = batch.bindings.len();
                for (index, binding) in dispatch.bindings.iter().enumerate() {
                    let Some((buffer, offset)) = resolve(binding.resource) else { continue };
                    let mut bytes = offset + binding.bytes.start..offset + binding.bytes.end;
                    // A resource's last binding reaches as far as it can, so that other sizes find the same bind group.
                    if dispatch.bindings.get(index + 1).is_none_or(|next| next.resource != binding.resource) {
                        bytes.end =
                            bytes.end.max((buffer.capacity as u64).min(bytes.start as u64 + most_bound) as usize);
                    }
                    batch.uses(buffer);
                    batch.bindings.push((buffer.clone(), bytes));
                }
                let params_offset = batch.params.len() as u32;
                batch.params.extend_from_slice(&dispatch.params);
                let grid = dispatch::grid(dispatch.groups, limits.max_groups_per_axis);
                Command::Launch(Launch {
                    pipeline: pipeline.clone(),
                    bindings: first..batch.bindings.len(),
                    params_offset,
                    grid,
                })
            }));
        }
    }
}
