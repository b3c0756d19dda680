//! What the planner knows of a GPU, and the budgets that follow from it.

use super::{blocks::Budget, choice::Choice, tensor_cores};
use crate::core::shape::MAX_ELEMENTS;
use crate::problem::Problem;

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

#[derive(Clone, Copy, Debug)]
pub struct DeviceInfo {
    pub class: Class,
    pub max_buffer_bytes: u64,
    pub max_binding_bytes: u64,
    pub max_groups_per_axis: u32,
    pub tensor_cores: bool,
    /// Overrides the choice of matmul kernel, for tests and tuning.
    pub forced: Option<Choice>,
}

/// The coarsest binding alignment that WebGPU allows a device.
pub const BINDING_ALIGNMENT: usize = 256;
/// Kernels address this many batch axes. Further ones are walked block by block.
pub const BATCH_AXES: usize = 4;
/// A call on arrays holds four blocks and a copy of the result, so it stays near 320 MiB.
const STREAMED_ELEMENTS: usize = 1 << 24;

impl DeviceInfo {
    /// A device with WebGPU's default limits.
    pub fn new(class: Class) -> Self {
        Self {
            class,
            max_buffer_bytes: 256 << 20,
            max_binding_bytes: 128 << 20,
            max_groups_per_axis: 65535,
            tensor_cores: false,
            forced: None,
        }
    }

    pub fn max_tensor_bytes(&self) -> usize {
        self.max_buffer_bytes.min(4 * MAX_ELEMENTS as u64) as usize / 16 * 16
    }

    /// The longest range that can be bound wherever it starts, after rounding outwards.
    pub fn window_bytes(&self) -> usize {
        let limit = self.max_binding_bytes.min(self.max_tensor_bytes() as u64) as usize;
        limit.saturating_sub(BINDING_ALIGNMENT + 16).max(16)
    }

    pub fn scratch_bytes(&self) -> usize {
        self.window_bytes().min(96 << 20)
    }

    pub fn max_groups(&self) -> usize {
        u64::from(self.max_groups_per_axis).saturating_pow(3).min(MAX_ELEMENTS as u64) as usize
    }

    /// For operands that stay where they are, each seen through one binding.
    pub fn resident_budget(&self, problem: &Problem) -> Budget {
        Budget {
            packed: false,
            elements: self.window_bytes() / 4,
            outputs: self.max_groups(),
            depth: tensor_cores::max_depth(problem, self),
            work: self.class.submit_work(),
            batch_axes: BATCH_AXES,
        }
    }

    /// For operands that are copied to the GPU block by block.
    pub fn streamed_budget(&self, problem: &Problem) -> Budget {
        let resident = self.resident_budget(problem);
        Budget { packed: true, elements: resident.elements.min(STREAMED_ELEMENTS), ..resident }
    }
}
