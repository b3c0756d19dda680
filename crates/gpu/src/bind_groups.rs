//! Keeps bind groups. Making one is the dearest step of a small operation, and a loop asks for the same ones again.

use crate::buffer::Buffer;
use std::{num::NonZeroU64, ops::Range, rc::Rc};
use tilemul_core::cache::Cache;
use tilemul_host::Completion;
use tilemul_kernel::uniform::PARAMS_BYTES;

const CAPACITY: usize = 4096;

pub type Bindings = [(Rc<Buffer>, Range<usize>)];

pub struct BindGroup {
    pub inner: wgpu::BindGroup,
    /// This is the outcome of the submit that made the group. If that failed, the group may be invalid.
    made: Completion,
}

pub struct BindGroups {
    /// Groups are kept by the ids of their buffers, which lets a buffer be destroyed meanwhile.
    kept: Cache<Rc<BindGroup>>,
    key: Vec<u32>,
}

impl Default for BindGroups {
    fn default() -> Self {
        Self { kept: Cache::new(CAPACITY), key: Vec::new() }
    }
}

impl BindGroups {
    /// `signature` stands for the layout, and `submit` is the outcome of the submit that is being encoded.
    pub fn get(
        &mut self,
        device: &wgpu::Device,
        (signature, layout): (u32, &wgpu::BindGroupLayout),
        params: &Rc<Buffer>,
        bindings: &Bindings,
        submit: &Completion,
    ) -> Rc<BindGroup> {
        self.key.clear();
        self.key.extend([signature, params.id]);
        for (buffer, bytes) in bindings {
            self.key.extend([buffer.id, bytes.start as u32, bytes.end as u32]);
        }
        if let Some(group) =
            self.kept.get(&self.key).filter(|group| group.made.has_succeeded() || group.made.is(submit))
        {
            return group;
        }

        let params = (params.clone(), 0..PARAMS_BYTES);
        let entries: Vec<_> = ([&params].into_iter().chain(bindings).zip(0..))
            .map(|((buffer, bytes), binding)| wgpu::BindGroupEntry {
                binding,
                resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                    buffer: &buffer.inner,
                    offset: bytes.start as u64,
                    size: NonZeroU64::new(bytes.len() as u64),
                }),
            })
            .collect();
        let inner = device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
        let group = Rc::new(BindGroup { inner, made: submit.clone() });
        self.kept.insert(&self.key, group.clone());
        group
    }

    pub fn clear(&mut self) {
        self.kept.clear();
    }
}
