//! Bind groups. Making one is the dearest step of a small operation, and a loop that runs every frame asks
//! for the same ones in the same order, so the last few for each place in a submit are kept.

use super::Gpu;
use super::pipelines::Pipeline;
use super::pool::Buffer;
use crate::host::Completion;
use crate::kernel::uniform::PARAMS_BYTES;
use std::num::NonZeroU64;
use std::ops::Range;
use std::rc::{Rc, Weak};

/// A loop of up to this many submits finds its groups again.
const KEPT_FOR_PLACE: usize = 4;

pub struct Launch {
    pub pipeline: Rc<Pipeline>,
    pub bindings: Vec<(Rc<Buffer>, Range<usize>)>,
    pub params_offset: usize,
    pub grid: [u32; 3],
}

/// Weak references let a buffer be destroyed, and keep another from taking its address.
pub struct Bound {
    pipeline: Rc<Pipeline>,
    bindings: Vec<(Weak<Buffer>, Range<usize>)>,
    group: wgpu::BindGroup,
    /// Of the submit that made it. If that failed, the group may be invalid.
    made: Completion,
}

impl Gpu {
    pub(super) fn bind(&self, launch: &Launch, params: &Rc<Buffer>, submit: &Completion) -> wgpu::BindGroup {
        let params = (params.clone(), launch.params_offset..launch.params_offset + PARAMS_BYTES);
        let wanted = || [&params].into_iter().chain(&launch.bindings);
        let (mut kept, place) = (self.bind_groups.borrow_mut(), launch.params_offset / PARAMS_BYTES);
        if kept.len() <= place {
            kept.resize_with(place + 1, Vec::new);
        }
        let kept = &mut kept[place];
        let is_wanted = |bound: &Bound| {
            Rc::ptr_eq(&bound.pipeline, &launch.pipeline)
                && bound
                    .bindings
                    .iter()
                    .zip(wanted())
                    .all(|(old, new)| old.0.as_ptr() == Rc::as_ptr(&new.0) && old.1 == new.1)
                && bound.made.has_succeeded()
        };
        if let Some(index) = kept.iter().rposition(is_wanted) {
            (index + 1..kept.len()).for_each(|later| kept.swap(later - 1, later));
            return kept[kept.len() - 1].group.clone();
        }

        let entries: Vec<_> = wanted()
            .zip(0..)
            .map(|((buffer, bytes), binding)| wgpu::BindGroupEntry {
                binding,
                resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                    buffer: &buffer.inner,
                    offset: bytes.start as u64,
                    size: NonZeroU64::new(bytes.len() as u64),
                }),
            })
            .collect();
        let layout = &launch.pipeline.objects().1;
        let group =
            self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
        let bindings = wanted().map(|(buffer, bytes)| (Rc::downgrade(buffer), bytes.clone())).collect();
        let bound = Bound { pipeline: launch.pipeline.clone(), bindings, group: group.clone(), made: submit.clone() };
        if kept.len() == KEPT_FOR_PLACE {
            kept.remove(0);
        }
        kept.push(bound);
        group
    }
}
