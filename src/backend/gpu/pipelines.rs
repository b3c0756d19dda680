//! Compiles each shader variant once.

use super::Gpu;
use super::adopt::{object, with_methods};
use super::watch::outcome;
use crate::host::{Completion, spawn};
use crate::kernel::dispatch::{Dispatch, Plan};
use crate::kernel::shader::Shader;
use js_sys::Promise;
use std::{
    cell::{OnceCell, RefCell},
    rc::Rc,
};
use wasm_bindgen::JsValue;

pub struct Pipeline {
    shader: Shader,
    /// Empty while it compiles in the background.
    objects: OnceCell<(wgpu::ComputePipeline, wgpu::BindGroupLayout)>,
    pub compiled: Completion,
    /// Whether the driver has refused this shader before.
    is_retry: bool,
    /// Of its known-answer check, for a product kernel.
    pub proof: RefCell<Option<Completion>>,
}

impl Pipeline {
    pub fn objects(&self) -> &(wgpu::ComputePipeline, wgpu::BindGroupLayout) {
        self.objects.get().expect("`Gpu::pipeline` gives only those that exist")
    }
}

pub type Pipelines = Vec<Rc<Pipeline>>;

impl Gpu {
    /// One that the driver refused is compiled once more, since the cause may have passed.
    fn known(&self, shader: &Shader) -> Option<Rc<Pipeline>> {
        let cache = self.pipelines.borrow();
        cache
            .iter()
            .find(|known| known.shader == *shader)
            .filter(|known| known.is_retry || !known.compiled.has_failed())
            .cloned()
    }

    fn remember(self: &Rc<Self>, dispatch: &Dispatch) -> Rc<Pipeline> {
        let mut cache = self.pipelines.borrow_mut();
        let earlier = cache.iter().position(|known| known.shader == dispatch.shader).map(|index| cache.remove(index));
        let is_retry = earlier.is_some_and(|earlier| earlier.is_retry || earlier.compiled.has_failed());
        let (compiled, shader) = (Completion::default(), dispatch.shader.clone());
        if let Some(method) = dispatch.method.filter(|_| is_retry) {
            let (gpu, compiled) = (self.clone(), compiled.clone());
            spawn(Box::pin(async move {
                if let (Err(error), Ok(())) = (compiled.wait().await, gpu.alive()) {
                    gpu.retire(method, &error.message);
                }
            }));
        }
        let pipeline =
            Rc::new(Pipeline { shader, objects: OnceCell::new(), compiled, is_retry, proof: RefCell::default() });
        cache.push(pipeline.clone());
        pipeline
    }

    fn create(&self, pipeline: &Pipeline, source: String) -> Completion {
        self.scoped(&mut || {
            let source = wgpu::ShaderSource::Wgsl(source.as_str().into());
            let module = self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
            let inner = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: None,
                module: &module,
                entry_point: Some("main"),
                compilation_options: wgpu::PipelineCompilationOptions::default(),
                cache: None,
            });
            let layout = inner.get_bind_group_layout(0);
            let _ = pipeline.objects.set((inner, layout));
        })
    }

    /// For work that is queued now. If it must be compiled, the GPU's queue waits for that.
    pub(super) fn pipeline(self: &Rc<Self>, dispatch: &Dispatch) -> Rc<Pipeline> {
        let shader = &dispatch.shader;
        self.known(shader).filter(|known| known.objects.get().is_some() || known.compiled.has_failed()).unwrap_or_else(
            || {
                let pipeline = self.remember(dispatch);
                pipeline.compiled.follow(self.create(&pipeline, shader.source().unwrap_or_default()));
                pipeline
            },
        )
    }

    fn start_compiling(&self, shader: &Shader) -> Result<Promise, JsValue> {
        let module = self.raw.create_shader_module(&object(&[("code", shader.source().unwrap_or_default().into())]));
        let compute = object(&[("module", module), ("entryPoint", "main".into())]);
        self.raw.create_compute_pipeline_async(&object(&[("layout", "auto".into()), ("compute", compute.into())]))
    }

    pub fn compile_plan(self: &Rc<Self>, plan: &Plan) -> Completion {
        Completion::all(plan.dispatches.iter().map(|dispatch| self.compile(dispatch)).collect())
    }

    /// Compiles in the background, while the queue goes on.
    pub fn compile(self: &Rc<Self>, dispatch: &Dispatch) -> Completion {
        let shader = &dispatch.shader;
        if let Some(known) = self.known(shader) {
            return known.compiled.clone();
        }
        let (gpu, pipeline, mut compiling) = (self.clone(), self.remember(dispatch), None);
        let parsed = self.scoped(&mut || compiling = Some(self.start_compiling(shader)));
        let compiled = pipeline.compiled.clone();
        let made = outcome(compiling.unwrap_or(Err(JsValue::UNDEFINED)));
        compiled.follow(self.or_lost(Completion::of(Box::pin(async move {
            // The parser's error says more than the pipeline's.
            parsed.wait().await?;
            // wgpu cannot compile asynchronously, so it is handed the finished pipeline as if it had made that.
            let methods = [("createShaderModule", JsValue::UNDEFINED), ("createComputePipeline", made.await?)];
            let mut created = Completion::default();
            with_methods(&gpu.raw, &methods, &mut || created = gpu.create(&pipeline, String::new()));
            created.wait().await
        }))));
        compiled
    }
}
