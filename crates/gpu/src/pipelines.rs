//! Compiles each shader variant once, in the background, so that several compile side by side.

use crate::device::{Device, outcome};
use crate::interop::adopt_pipeline;
use crate::shared_profile::SharedProfile;
use js_sys::Array;
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use tilemul_core::error::Result;
use tilemul_host::{Completion, object, spawn};
use tilemul_kernel::dispatch::{Dispatch, Mode};
use tilemul_kernel::method::Method;
use tilemul_kernel::shader::Shader;
use tilemul_rules::retry::Attempts;
use wasm_bindgen::JsValue;

/// Past this, the pipeline that has gone unused longest is forgotten. Fusion can make any number of shaders.
const MAX_PIPELINES: usize = 1024;
const COMPUTE_STAGE: u32 = 4;

pub struct Pipeline {
    shader: Shader,
    method: Option<Method>,
    /// Pipelines with one signature have equal layouts, and so can share bind groups.
    pub signature: u32,
    /// This is a `GPUComputePipelineDescriptor`.
    descriptor: OnceCell<JsValue>,
    /// These are missing while the pipeline compiles, and may be for good if that fails.
    objects: OnceCell<(wgpu::ComputePipeline, wgpu::BindGroupLayout)>,
    pub compiled: Completion,
    attempt: usize,
    /// This is the outcome of the pipeline's self-check, once that has been queued.
    pub verified: RefCell<Option<Completion>>,
    /// Whether the check failed by giving a wrong answer.
    pub is_wrong: Cell<bool>,
}

impl Pipeline {
    /// Gives what must end before the pipeline can be used without stalling the GPU's queue.
    pub fn compiling(&self) -> Option<Completion> {
        (self.objects.get().is_none() && self.compiled.is_pending()).then(|| self.compiled.clone())
    }

    /// Gives the objects, unless compiling has failed. If it is still under way, the GPU's queue waits for it.
    pub fn objects(&self, device: &Device) -> Option<&(wgpu::ComputePipeline, wgpu::BindGroupLayout)> {
        if let (Some(_), Some(descriptor)) = (self.compiling(), self.descriptor.get()) {
            self.compiled
                .follow(device.scoped(&mut || self.adopt(device, &device.raw.create_compute_pipeline(descriptor))));
        }
        self.objects.get().filter(|_| !self.compiled.has_failed())
    }

    fn adopt(&self, device: &Device, made: &JsValue) {
        let inner = adopt_pipeline(&device.inner, made);
        let layout = inner.get_bind_group_layout(0);
        let _ = self.objects.set((inner, layout));
    }

    fn attempts(&self) -> Attempts {
        Attempts { count: self.attempt, has_failed: self.compiled.has_failed() }
    }
}

/// Gives a `GPUShaderModuleDescriptor` that is also the dispatch's `GPUBindGroupLayoutDescriptor`. The parameters
/// have a dynamic offset, so that a bind group serves at any place in a submit.
fn describe(dispatch: &Dispatch) -> Result<JsValue> {
    let storage = |mode| if mode == Mode::Read { "read-only-storage" } else { "storage" };
    let buffers = dispatch.bindings.iter().map(|binding| ("type", storage(binding.mode).into()));
    let entries = Array::new();
    for (buffer, binding) in [("hasDynamicOffset", true.into())].into_iter().chain(buffers).zip(0..) {
        let [binding, visibility] = [binding, COMPUTE_STAGE].map(JsValue::from);
        entries.push(&object(&[
            ("binding", binding),
            ("visibility", visibility),
            ("buffer", object(&[buffer]).into()),
        ]));
    }
    Ok(object(&[("code", dispatch.shader.source()?.into()), ("entries", entries.into())]).into())
}

pub struct Pipelines {
    device: Rc<Device>,
    profile: Rc<SharedProfile>,
    /// The one that was asked for last is last.
    known: RefCell<Vec<Rc<Pipeline>>>,
}

impl Pipelines {
    pub fn new(device: Rc<Device>, profile: Rc<SharedProfile>) -> Self {
        Self { device, profile, known: RefCell::default() }
    }

    /// Whether some variant of a kernel has been asked for.
    pub fn has_method(&self, method: Method) -> bool {
        self.known.borrow().iter().any(|known| known.method == Some(method))
    }

    /// Whether a shader has been asked for, whatever came of that.
    pub fn has_shader(&self, shader: &Shader) -> bool {
        self.known.borrow().iter().any(|known| known.shader == *shader)
    }

    /// Whether new work can use a shader with no wait of its own: it has compiled, or queued work waits for it already.
    pub fn is_at_hand(&self, shader: &Shader) -> bool {
        let is_sound = |known: &Pipeline| {
            known.verified.borrow().as_ref().map_or(known.compiled.has_succeeded(), |check| !check.has_failed())
        };
        self.known.borrow().iter().any(|known| known.shader == *shader && is_sound(known))
    }

    /// Whether a shader has passed its self-check.
    pub fn is_proven(&self, shader: &Shader) -> bool {
        let has_passed = |known: &Pipeline| known.verified.borrow().as_ref().is_some_and(Completion::has_succeeded);
        self.known.borrow().iter().any(|known| known.shader == *shader && has_passed(known))
    }

    /// Gives a dispatch's pipeline, which starts to compile if it must.
    pub fn get(&self, dispatch: &Dispatch) -> Rc<Pipeline> {
        let mut known = self.known.borrow_mut();
        let earlier = known.iter().rposition(|known| known.shader == dispatch.shader).map(|index| known.remove(index));
        let attempts = earlier.as_deref().map_or(Attempts::NONE, Pipeline::attempts);
        let pipeline = earlier.filter(|_| !attempts.wants_another());
        let pipeline = pipeline.unwrap_or_else(|| self.compile(dispatch, attempts.count + 1));
        if known.len() == MAX_PIPELINES {
            known.remove(0);
        }
        known.push(pipeline.clone());
        pipeline
    }

    fn compile(&self, dispatch: &Dispatch, attempt: usize) -> Rc<Pipeline> {
        let pipeline = Rc::new(Pipeline {
            shader: dispatch.shader.clone(),
            method: dispatch.method,
            signature: dispatch.bindings.iter().fold(1, |bits, binding| 2 * bits + binding.mode as u32),
            descriptor: OnceCell::new(),
            objects: OnceCell::new(),
            compiled: self.device.or_lost(Completion::default()),
            attempt,
            verified: RefCell::default(),
            is_wrong: Cell::new(false),
        });
        match describe(dispatch) {
            Ok(description) => self.start(pipeline.clone(), &description),
            Err(error) => pipeline.compiled.settle(Err(error)),
        }
        if let Some(method) = dispatch.method.filter(|_| pipeline.attempts().is_final()) {
            let (device, profile, compiled) = (self.device.clone(), self.profile.clone(), pipeline.compiled.clone());
            spawn(Box::pin(async move {
                if let (Err(error), Ok(())) = (compiled.wait().await, device.alive()) {
                    profile.retire(method, &error.message);
                }
            }));
        }
        pipeline
    }

    fn start(&self, pipeline: Rc<Pipeline>, description: &JsValue) {
        let (device, mut promise) = (self.device.clone(), Err(JsValue::UNDEFINED));
        let parsed = device.scoped(&mut || {
            let compute =
                object(&[("module", device.raw.create_shader_module(description)), ("entryPoint", "main".into())]);
            let groups = Array::of1(&device.raw.create_bind_group_layout(description));
            let layout = device.raw.create_pipeline_layout(&object(&[("bindGroupLayouts", groups.into())]));
            let descriptor = object(&[("layout", layout), ("compute", compute.into())]).into();
            promise = device.raw.create_compute_pipeline_async(pipeline.descriptor.get_or_init(|| descriptor));
        });
        let made = outcome(promise);
        spawn(Box::pin(async move {
            // The parser's error says more than the pipeline's.
            let made = match parsed.wait().await {
                Ok(()) => made.await,
                Err(error) => return pipeline.compiled.settle(Err(error)),
            };
            match made {
                _ if pipeline.compiling().is_none() => {}
                Ok(made) => pipeline.compiled.follow(device.scoped(&mut || pipeline.adopt(&device, &made))),
                Err(error) => pipeline.compiled.settle(Err(error)),
            }
        }));
    }
}
