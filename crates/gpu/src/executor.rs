//! The one way by which an operation reaches the GPU, from tensors and from calls on arrays alike.

use crate::device::Device;
use crate::launcher::{Launcher, Program, Resources};
use crate::self_check::verify;
use crate::shared_profile::SharedProfile;
use crate::submitter::Submitter;
use crate::substitutes::Substitutes;
use crate::tuner::{Benchmark, Tuner};
use std::rc::Rc;
use tilemul_core::error::Result;
use tilemul_host::{Completion, property};
use tilemul_kernel::barrier_probe;
use tilemul_kernel::dispatch::Dispatch;
use tilemul_kernel::method::Method;
use tilemul_kernel::profile::{Kind, Profile};
use tilemul_ops::operation::{Operands, Operation};
use wasm_bindgen::JsValue;

/// What the browser says of a device, beside its limits.
pub struct Features {
    pub kind: Kind,
    /// If the device has tensor cores, this is a dispatch that must compile before they are used.
    pub tensor_cores: Option<Dispatch>,
    pub integer_dot: bool,
}

pub struct Gpu {
    pub profile: Rc<SharedProfile>,
    pub tuner: Rc<Tuner>,
    pub submitter: Rc<Submitter>,
    launcher: Rc<Launcher>,
    substitutes: Rc<Substitutes>,
}

fn profile_of(device: &JsValue, features: &Features) -> Profile {
    let (limits, mut profile) = (property(device, "limits"), Profile::new(features.kind));
    let limit = |name, default: u64| property(&limits, name).as_f64().map_or(default, |value| value as u64);
    let own = &mut profile.limits;
    own.max_buffer_bytes = limit("maxBufferSize", own.max_buffer_bytes);
    own.max_binding_bytes = limit("maxStorageBufferBindingSize", own.max_binding_bytes);
    own.max_groups_per_axis = limit("maxComputeWorkgroupsPerDimension", 65535).min(65535) as u32;
    let [invocations, width] = ["maxComputeInvocationsPerWorkgroup", "maxComputeWorkgroupSizeX"]
        .map(|name| limit(name, profile.max_invocations as u64));
    profile.max_invocations = invocations.min(width) as usize;
    profile.max_workgroup_bytes = limit("maxComputeWorkgroupStorageSize", profile.max_workgroup_bytes as u64) as usize;
    profile.integer_dot = features.integer_dot;
    profile
}

impl Gpu {
    /// `device` is a `GPUDevice`. If its methods can throw, they must be wrapped as `src/js/devices/guard.ts` does.
    pub async fn adopt(device: JsValue, features: Features, benchmark: Benchmark) -> Result<Rc<Self>> {
        let profile = Rc::new(SharedProfile::new(profile_of(&device, &features)));
        let submitter = Submitter::new(Device::adopt(device).await?, profile.clone());
        let launcher = Launcher::new(submitter.clone());
        // A browser may offer subgroup matrices under a syntax that has moved on.
        if let Some(sample) = features.tensor_cores
            && launcher.pipelines.get(&sample).compiled.wait().await.is_ok()
        {
            profile.edit().tensor_cores = true;
        }
        // Most programs need this, and a driver's first shader also pays for loading its compiler.
        if features.kind != Kind::Emulated {
            launcher.pipelines.get(&barrier_probe::dispatch());
        }
        let substitutes = Substitutes::new(launcher.clone());
        let tuner = Tuner::new(launcher.clone(), substitutes.clone(), benchmark);
        Ok(Rc::new(Self { profile, tuner, submitter, substitutes, launcher }))
    }

    /// Plans an operation, and starts to compile whatever that needs.
    pub fn prepare(&self, operation: &dyn Operation, operands: &Operands) -> Program {
        let plan = operation.plan(operands, &self.profile.get());
        self.substitutes.program(operation, plan, operands)
    }

    /// Queues a program, with the self-checks that its kernels have yet to pass. The profile must be of the version
    /// that it was prepared with.
    pub fn execute(
        &self,
        program: &Program,
        operation: &dyn Operation,
        operands: &Operands,
        resources: &Resources,
        causes: &mut Vec<Completion>,
    ) {
        self.launcher.launch(program, resources, causes);
        let operation = program.substitute.as_deref().unwrap_or(operation);
        let known_answers = || match (operation.tunable(), program.plan.dispatches[0].method) {
            (Some(tunable), Some(Method::Tiled(tile))) => {
                tunable.with_tile(tile).known_answers(operands, &self.profile.get())
            }
            _ => operation.known_answers(operands, &self.profile.get()),
        };
        verify(&self.launcher, program, &known_answers, causes);
    }
}
