//! What planners know of a device, and the budgets that follow from it.

use crate::method::{Choice, Method};
use crate::strided::BATCH_AXES;
use crate::tile::Tile;
use crate::tuning::Tuning;
use tilemul_core::dtype::PLANE_ALIGNMENT;
use tilemul_core::layout::Layout;
use tilemul_core::partition::{Budget, Partition};
use tilemul_core::shape::MAX_ELEMENTS;

/// All that a browser reliably says of a GPU's size. Its name is no guide, and is often blank.
#[cfg_attr(target_arch = "wasm32", wasm_bindgen::prelude::wasm_bindgen)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Emulated,
    Phone,
    Computer,
}

/// A submit should take no longer than this, since a watchdog may end one in under a second.
const SUBMIT_MILLISECONDS: f64 = 100.0;
/// A submit of fewer multiply-adds would be mostly overhead, even in software.
pub const LEAST_SUBMIT_WORK: u64 = 1 << 26;
/// A call on arrays can be stopped after this many submits.
const SUBMITS_IN_STREAMED_PART: u64 = 4;
/// WebGPU's defaults, in compatibility mode.
const DEFAULT_INVOCATIONS: usize = 128;
const DEFAULT_WORKGROUP_BYTES: usize = 16384;

impl Kind {
    /// Multiply-adds in a submit until the speed is known: a seventh of a second at a phone's 30 GFLOP/s.
    pub fn first_submit_work(self) -> u64 {
        if self == Self::Emulated { LEAST_SUBMIT_WORK } else { 1 << 31 }
    }
}

/// How much a backend takes at once.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub max_buffer_bytes: u64,
    pub max_binding_bytes: u64,
    pub max_groups_per_axis: u32,
    /// A submit holds at most this many multiply-adds.
    pub submit_work: u64,
    /// This limits each operand of a streamed part. The other bounds on memory are multiples of it.
    pub part_elements: usize,
    /// Whether an operation can work through a row of any length, with no scratch that grows with it.
    pub streams_rows: bool,
}

impl Limits {
    pub fn max_tensor_bytes(&self) -> usize {
        self.max_buffer_bytes.min(4 * MAX_ELEMENTS as u64) as usize / 16 * 16
    }

    /// Gives the longest range that can be bound wherever it starts, after rounding outwards.
    pub fn window_bytes(&self) -> usize {
        let limit = self.max_binding_bytes.min(self.max_tensor_bytes() as u64) as usize;
        limit.saturating_sub(PLANE_ALIGNMENT + 16).max(16)
    }

    pub fn scratch_bytes(&self) -> usize {
        self.window_bytes().min(6 * self.part_elements)
    }

    pub fn pool_bytes(&self) -> u64 {
        24 * self.part_elements as u64
    }

    /// Gives what calls on arrays may hold together. With the pool, one call's scratch and the tuner's two operands,
    /// that comes to 64 bytes for each element of a part: 1 GiB, or 256 MiB on a phone.
    pub fn streaming_bytes(&self) -> u64 {
        25 * self.part_elements as u64
    }

    pub fn max_groups(&self) -> usize {
        u64::from(self.max_groups_per_axis).saturating_pow(3).min(MAX_ELEMENTS as u64) as usize
    }

    /// Cuts work on tensors into the parts that one dispatch can take.
    pub fn parts<'a>(&self, layout: &'a Layout) -> Partition<'a> {
        Partition::new(layout, &self.resident_budget()).paced(self.submit_work)
    }

    /// Gives the budget for operands that stay where they are, each seen through one binding.
    pub fn resident_budget(&self) -> Budget {
        Budget {
            packed: false,
            elements: self.window_bytes() / 4,
            outputs: self.max_groups(),
            depth: usize::MAX,
            work: u64::MAX,
            batch_axes: BATCH_AXES,
        }
    }

    pub fn streamed_work(&self) -> u64 {
        self.submit_work * SUBMITS_IN_STREAMED_PART
    }

    /// Gives the budget for operands that are copied to the GPU part by part.
    pub fn streamed_budget(&self) -> Budget {
        let resident = self.resident_budget();
        Budget { packed: true, elements: resident.elements.min(self.part_elements), ..resident }
    }
}

#[derive(Clone, Debug)]
pub struct Profile {
    pub kind: Kind,
    pub limits: Limits,
    pub max_invocations: usize,
    pub max_workgroup_bytes: usize,
    pub tensor_cores: bool,
    /// WGSL has `dot4I8Packed`, and the GPU may have an instruction for it.
    pub integer_dot: bool,
    /// Tests and the benchmark set this to override the choice of a product's kernel.
    pub forced: Option<Choice>,
    /// Tests of bounds set this, so that no binding reaches past the bytes that its plan asks for.
    pub binds_exactly: bool,
    /// Tests that count the calls to WebGPU set this, so that nothing is tuned or compiled in the background.
    pub is_paused: bool,
    pub tuning: Tuning,
    /// The router times brief products to judge long ones, so those need a tile of fair speed.
    pub is_routed: bool,
    /// Kernels that this device gets wrong, or will not compile.
    pub broken: Vec<Method>,
}

impl Profile {
    /// The profile starts with WebGPU's default limits.
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            limits: Limits {
                max_buffer_bytes: 256 << 20,
                max_binding_bytes: 128 << 20,
                max_groups_per_axis: 65535,
                submit_work: kind.first_submit_work(),
                part_elements: if kind == Kind::Phone { 1 << 22 } else { 1 << 24 },
                streams_rows: false,
            },
            max_invocations: DEFAULT_INVOCATIONS,
            max_workgroup_bytes: DEFAULT_WORKGROUP_BYTES,
            tensor_cores: false,
            integer_dot: false,
            forced: None,
            binds_exactly: false,
            is_paused: false,
            tuning: Tuning::default(),
            is_routed: false,
            broken: Vec::new(),
        }
    }

    /// Gives the workgroups that keep the device busy. Until it is measured this errs high: a split that a
    /// small GPU does not need costs it little, and one that a large GPU lacks costs it many times over.
    pub fn cores(&self) -> usize {
        self.tuning.cores.unwrap_or(match self.kind {
            Kind::Emulated => 4,
            Kind::Phone => 16,
            Kind::Computer => 128,
        })
    }

    /// One broken tile may be alone in that. Two of one kernel condemn the rest.
    pub fn is_broken(&self, method: Method) -> bool {
        let kernel = |tile: Tile| std::mem::discriminant(&tile.staging());
        let is_related = |other: &&Method| match (method, **other) {
            (Method::Tiled(tile), Method::Tiled(other)) => kernel(tile) == kernel(other),
            _ => false,
        };
        self.broken.contains(&method) || self.broken.iter().filter(is_related).count() >= 2
    }

    pub fn fits(&self, tile: Tile) -> bool {
        tile.lanes() <= self.max_invocations
            && tile.workgroup_bytes() <= self.max_workgroup_bytes
            && !self.is_broken(Method::Tiled(tile))
    }

    /// Gives the tile that has won for a key, unless it has since proved broken.
    pub fn winner(&self, key: u32) -> Option<Tile> {
        self.tuning.winner(key).filter(|&tile| self.fits(tile))
    }

    pub fn fits_everywhere(tile: Tile) -> bool {
        tile.lanes() <= DEFAULT_INVOCATIONS && tile.workgroup_bytes() <= DEFAULT_WORKGROUP_BYTES
    }

    /// Takes a speed that the device has reached, in multiply-adds a millisecond.
    pub fn note_speed(&mut self, reached: f64) {
        let speed = self.tuning.speed.map_or(reached, |known| known.max(reached));
        self.tuning.speed = Some(speed);
        // A busy page makes a GPU look slow, so a measurement never takes a submit below what suits a phone.
        self.limits.submit_work = ((speed * SUBMIT_MILLISECONDS) as u64).clamp(self.kind.first_submit_work(), 1 << 48);
    }
}
