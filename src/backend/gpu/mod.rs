//! Runs plans on a WebGPU device. Nothing here waits: work is queued, and each outcome is a `Completion`.

mod adopt;
mod batch;
mod bind;
mod download;
mod hasten;
mod ledger;
mod pipelines;
mod pool;
mod queue;
mod raw;
mod refusals;
mod self_check;
mod submit;
mod tensors;
mod tuner;
mod upload;
mod watch;

pub use download::Download;
pub use pool::{PooledBuffer, Usage};
pub use queue::Resources;

use crate::core::error::{Result, error};
use crate::host::property;
use crate::kernel::profile::{Kind, Profile};
use crate::ops::matmul::mma;
use js_sys::Function;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use wasm_bindgen::{JsCast, JsValue};

pub struct Gpu {
    /// What the planner is told.
    pub profile: RefCell<Profile>,
    pub tuner: tuner::Tuner,
    device: wgpu::Device,
    queue: wgpu::Queue,
    raw: raw::Device,
    pool: RefCell<pool::Pool>,
    pipelines: RefCell<pipelines::Pipelines>,
    bind_groups: RefCell<Vec<Vec<bind::Bound>>>,
    batch: RefCell<batch::Batch>,
    flight: RefCell<submit::Flight>,
    ledger: RefCell<ledger::Ledger>,
    refusals: RefCell<Option<refusals::Refusals>>,
    is_closed: Cell<bool>,
    /// Takes the name of a kernel that is retired, and the reason.
    on_fallback: Function,
    watch: RefCell<watch::Watch>,
    hasten: hasten::Hasten,
}

impl Gpu {
    /// `device` is a `GPUDevice`. If its methods can throw, they must be wrapped as `src/js/guard.ts` does.
    pub async fn adopt(
        device: JsValue,
        kind: Kind,
        tensor_cores: bool,
        integer_dot: bool,
        on_fallback: Function,
    ) -> Result<Rc<Self>> {
        let refused = || error!(Unavailable, "wgpu could not take over the GPU device");
        let (wgpu_device, queue) = adopt::adopt(&device).await.ok_or_else(refused)?;
        let limits = property(&device, "limits");
        let mut profile = Profile { integer_dot, ..Profile::new(kind) };
        let limit = |name, default: u64| property(&limits, name).as_f64().map_or(default, |value| value as u64);
        let own = &mut profile.limits;
        own.max_buffer_bytes = limit("maxBufferSize", own.max_buffer_bytes);
        own.max_binding_bytes = limit("maxStorageBufferBindingSize", own.max_binding_bytes);
        own.max_groups_per_axis = limit("maxComputeWorkgroupsPerDimension", 65535).min(65535) as u32;
        let [invocations, width] = ["maxComputeInvocationsPerWorkgroup", "maxComputeWorkgroupSizeX"]
            .map(|name| limit(name, profile.max_invocations as u64));
        profile.max_invocations = invocations.min(width) as usize;
        profile.max_workgroup_bytes =
            limit("maxComputeWorkgroupStorageSize", profile.max_workgroup_bytes as u64) as usize;
        let gpu = Rc::new(Self {
            profile: RefCell::new(profile),
            tuner: tuner::Tuner::default(),
            device: wgpu_device,
            queue,
            raw: device.unchecked_into(),
            pool: RefCell::default(),
            pipelines: RefCell::default(),
            bind_groups: RefCell::default(),
            batch: RefCell::new(batch::Batch { number: 1, ..Default::default() }),
            flight: RefCell::default(),
            ledger: RefCell::default(),
            refusals: RefCell::default(),
            is_closed: Cell::new(false),
            on_fallback,
            watch: RefCell::default(),
            hasten: hasten::Hasten::default(),
        });
        gpu.watch_for_loss();
        gpu.ledger_ring();
        // A browser may offer subgroup matrices under a syntax that has moved on.
        if tensor_cores && gpu.compile(&mma::sample()).wait().await.is_ok() {
            gpu.profile.borrow_mut().tensor_cores = true;
        }
        Ok(gpu)
    }

    /// Elements in each step of a transfer: few enough that the browser copies one while the page does the
    /// next. It is even, so that no pair of words is cut.
    pub fn chunk_elements(&self, total: usize) -> usize {
        let room = (self.profile.borrow().limits.max_tensor_bytes() - ledger::LEDGER_BYTES) / 4;
        (total / 4).next_power_of_two().clamp(1 << 18, 1 << 20).min(room)
    }
}
