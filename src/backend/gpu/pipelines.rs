//! Compiles each shader variant once.

use super::Gpu;
use crate::host::Completion;
use crate::kernel::shader::Shader;
use crate::ops::matmul::mma;
use std::rc::Rc;

pub struct Pipeline {
    shader: Shader,
    pub inner: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
    pub compiled: Completion,
}

pub type Pipelines = Vec<Rc<Pipeline>>;

impl Gpu {
    /// One that the driver refused is compiled afresh, since the cause may have passed.
    pub(super) fn pipeline(&self, shader: &Shader) -> Rc<Pipeline> {
        let mut cache = self.pipelines.borrow_mut();
        if let Some(known) = cache.iter().find(|known| known.shader == *shader && !known.compiled.has_failed()) {
            return known.clone();
        }
        let ((layout, inner), compiled) = self.scoped(|| {
            let source = wgpu::ShaderSource::Wgsl(shader.source().unwrap_or_default().into());
            let module = self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
            let inner = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: None,
                module: &module,
                entry_point: Some("main"),
                compilation_options: wgpu::PipelineCompilationOptions::default(),
                cache: None,
            });
            (inner.get_bind_group_layout(0), inner)
        });
        let pipeline = Rc::new(Pipeline { shader: shader.clone(), inner, layout, compiled });
        cache.retain(|known| known.shader != *shader);
        cache.push(pipeline.clone());
        pipeline
    }

    /// A browser may offer subgroup matrices under a syntax that has moved on.
    pub(super) fn compiles_tensor_cores(&self) -> Completion {
        self.pipeline(&mma::sample_shader()).compiled.clone()
    }
}
