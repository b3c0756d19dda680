//! What planners know of a device, and the budgets that follow from it.

use super::method::Choice;
use super::strided::BATCH_AXES;
use crate::core::blocks::Budget;
use crate::core::dtype::PLANE_ALIGNMENT;
use crate::core::shape::MAX_ELEMENTS;

/// WebGPU tells little about a GPU, so its size is a guess from the vendor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Emulated,
    /// Integrated, mobile and unknown GPUs.
    Small,
    /// A vendor of both integrated GPUs and cards.
    Medium,
    Large,
}

impl Class {
    pub fn of(vendor: &str, emulated: bool) -> Self {
        match vendor {
            _ if emulated => Self::Emulated,
            "nvidia" => Self::Large,
            "amd" => Self::Medium,
            _ => Self::Small,
        }
    }

    /// Workgroups that must exist to keep the biggest of the class busy.
    pub fn cores(self) -> usize {
        [4, 16, 48, 132][self as usize]
    }

    /// Multiply-adds in one submit: about a quarter of a second on the slowest of the class (2, 30, 150 and
    /// 600 GFLOP/s), against a watchdog of two seconds.
    pub fn submit_work(self) -> u64 {
        [250_000_000, 4_000_000_000, 20_000_000_000, 75_000_000_000][self as usize]
    }
}

/// How much a backend takes at once.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub max_buffer_bytes: u64,
    pub max_binding_bytes: u64,
    pub max_groups_per_axis: u32,
    /// In multiply-adds.
    pub submit_work: u64,
}

/// A call on arrays holds four blocks and a copy of the result, so it stays near 320 MiB.
const STREAMED_ELEMENTS: usize = 1 << 24;

impl Limits {
    pub fn max_tensor_bytes(&self) -> usize {
        self.max_buffer_bytes.min(4 * MAX_ELEMENTS as u64) as usize / 16 * 16
    }

    /// The longest range that can be bound wherever it starts, after rounding outwards.
    pub fn window_bytes(&self) -> usize {
        let limit = self.max_binding_bytes.min(self.max_tensor_bytes() as u64) as usize;
        limit.saturating_sub(PLANE_ALIGNMENT + 16).max(16)
    }

    pub fn scratch_bytes(&self) -> usize {
        self.window_bytes().min(96 << 20)
    }

    pub fn max_groups(&self) -> usize {
        u64::from(self.max_groups_per_axis).saturating_pow(3).min(MAX_ELEMENTS as u64) as usize
    }

    /// For operands that stay where they are, each seen through one binding.
    pub fn resident_budget(&self) -> Budget {
        Budget {
            packed: false,
            elements: self.window_bytes() / 4,
            outputs: self.max_groups(),
            depth: usize::MAX,
            work: self.submit_work,
            batch_axes: BATCH_AXES,
        }
    }

    /// For operands that are copied to the GPU block by block.
    pub fn streamed_budget(&self) -> Budget {
        let resident = self.resident_budget();
        Budget { packed: true, elements: resident.elements.min(STREAMED_ELEMENTS), ..resident }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Profile {
    pub class: Class,
    pub limits: Limits,
    pub tensor_cores: bool,
    /// Overrides the choice of matmul kernel, for tests and the benchmark.
    pub forced: Option<Choice>,
}

impl Profile {
    /// With WebGPU's default limits.
    pub fn new(class: Class) -> Self {
        let limits = Limits {
            max_buffer_bytes: 256 << 20,
            max_binding_bytes: 128 << 20,
            max_groups_per_axis: 65535,
            submit_work: class.submit_work(),
        };
        Self { class, limits, tensor_cores: false, forced: None }
    }
}
