//! Which matmul kernel suits a shape, and into how many parts k is split to fill the device.

use super::device::{Class, DeviceInfo};
use super::dispatch::{LANES, quads};
use super::tensor_cores;
use crate::problem::{B, Problem};

pub struct Tile {
    /// m, n and k of a workgroup, then m and n of an invocation.
    pub sizes: [usize; 5],
    pub least_class: Class,
    /// Nanoseconds for each step of k on an H200: of a workgroup alone on its core, and of each of many.
    /// Only the ratios matter. `npm run bench -- --only tiles` gives the timings to fit them to.
    alone: f64,
    crowded: f64,
    /// Workgroups that fit on a core at once.
    resident: usize,
}

const fn tile(sizes: [usize; 5], least_class: Class, alone: f64, crowded: f64, resident: usize) -> Tile {
    Tile { sizes, least_class, alone, crowded, resident }
}

/// Each fits the default 16 KiB of workgroup memory and 128 invocations.
pub const TILES: [Tile; 8] = [
    tile([64, 128, 16, 8, 8], Class::Medium, 64.0, 49.0, 3),
    tile([128, 64, 16, 8, 8], Class::Medium, 67.0, 51.0, 3),
    tile([64, 64, 16, 8, 4], Class::Small, 43.0, 29.0, 5),
    tile([32, 64, 16, 4, 4], Class::Emulated, 30.0, 18.0, 8),
    tile([32, 32, 32, 4, 4], Class::Emulated, 26.0, 11.7, 8),
    tile([16, 64, 32, 4, 4], Class::Emulated, 25.0, 12.5, 8),
    tile([64, 16, 32, 4, 4], Class::Emulated, 28.0, 13.0, 8),
    tile([128, 32, 16, 8, 4], Class::Small, 48.0, 32.0, 5),
];
/// The index of a tile that every class of device uses.
pub const SMALL_SQUARE_TILE: usize = 4;

/// The kernels for thin products take up to this many rows or columns.
pub const GEMV_ROWS: usize = 4;
/// Invocations that share a sum in the thin kernels, for a shallow, a middling and a deep k.
pub const TEAMS: [usize; 3] = [2, 16, 64];

/// For each sum that an invocation holds, the epilogue takes about as long as this many steps of k.
const STEPS_PER_STORE: f64 = 0.5;
const REDUCE_LAUNCH_NS: f64 = 3000.0;
const PARTIAL_SUM_NS: f64 = 0.0015;
/// Up to this k, writing the result is most of the work and tiles gain nothing.
const SHALLOW: usize = 8;
/// Below this, a split saves a microsecond at best and costs a second shader.
const LEAST_SPLIT_DEPTH: usize = 384;
const MAX_SPLITS: usize = 1024;
/// Parts of k start on a whole slice of any tile.
const SPLIT_UNIT: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Simple,
    /// An index into [`TEAMS`].
    Gemv(usize),
    /// An index into [`TILES`].
    Tiled(usize),
    TensorCores,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub method: Method,
    pub splits: usize,
}

impl Method {
    pub fn all() -> impl Iterator<Item = Self> {
        let sized = (0..TEAMS.len()).map(Self::Gemv).chain((0..TILES.len()).map(Self::Tiled));
        [Self::Simple, Self::TensorCores].into_iter().chain(sized)
    }

    pub fn name(self) -> String {
        match self {
            Self::Simple => "simple".into(),
            Self::Gemv(team) => format!("thin-{}", TEAMS[team]),
            Self::Tiled(tile) => format!("tiled-{}x{}", TILES[tile].sizes[0], TILES[tile].sizes[1]),
            Self::TensorCores => "tensor-cores".into(),
        }
    }

    /// Workgroups for each part of k.
    pub fn groups(self, problem: &Problem) -> usize {
        let [m, n, _] = problem.mnk().map(|axis| axis.size);
        let tiles = |rows, cols| problem.batches() * m.div_ceil(rows) * n.div_ceil(cols);
        match self {
            Self::Simple => quads(problem).div_ceil(LANES),
            Self::Gemv(team) => problem.batches() * m.max(n).div_ceil(LANES / TEAMS[team] * 4),
            Self::Tiled(tile) => tiles(TILES[tile].sizes[0], TILES[tile].sizes[1]),
            Self::TensorCores => tiles(tensor_cores::TILE, tensor_cores::TILE),
        }
    }
}

impl Choice {
    pub fn split_length(self, depth: usize) -> usize {
        depth.div_ceil(self.splits).next_multiple_of(SPLIT_UNIT)
    }

    /// What `explain` says.
    pub fn describe(self, problem: &Problem) -> String {
        let name = match self.method {
            Method::Gemv(_) => gemv_name(problem).into(),
            method => method.name(),
        };
        if self.splits > 1 { format!("{name}, split-k {}", self.splits) } else { name }
    }

    /// With no more splits than k, the scratch buffer and the grid allow, and none of them empty.
    fn fitted(method: Method, splits: usize, problem: &Problem, device: &DeviceInfo) -> Self {
        if splits <= 1 || !matches!(method, Method::Gemv(_) | Method::Tiled(_)) {
            return Self { method, splits: 1 };
        }
        let [m, n, k] = problem.mnk().map(|axis| axis.size);
        let padded = (problem.batches() * m.min(n)) as u64 * m.max(n).next_multiple_of(4) as u64;
        let partial_bytes = 4 * padded.max(4 * quads(problem) as u64);
        let room = ((device.scratch_bytes() as u64 / partial_bytes) as usize)
            .min(device.max_groups() / method.groups(problem));

        let wanted = Self { method, splits: splits.min(room).clamp(1, MAX_SPLITS) };
        Self { method, splits: k.div_ceil(wanted.split_length(k).max(1)).max(1) }
    }
}

pub fn is_gemv(problem: &Problem) -> bool {
    let [m, n, _] = problem.mnk();
    m.size.min(n.size) <= GEMV_ROWS
}

pub fn gemv_name(problem: &Problem) -> &'static str {
    let [m, n, _] = problem.mnk();
    if n.size < m.size { "matrix-vector" } else { "vector-matrix" }
}

/// A thin product with its few lines as the rows, and whether that took transposing.
pub fn with_few_rows(problem: &Problem) -> (Problem, bool) {
    let [m, n, _] = problem.mnk();
    if n.size < m.size { (problem.transposed(), true) } else { (problem.clone(), false) }
}

/// Whether the large operand of a product with few rows is read as dot products.
pub fn is_dot(few_rows: &Problem) -> bool {
    let [_, n, k] = few_rows.mnk();
    k.strides[B] == 1 && (n.strides[B] != 1 || n.size == 1)
}

/// The problem must have outputs.
pub fn choose(problem: &Problem, device: &DeviceInfo) -> Choice {
    let [m, n, k] = problem.mnk().map(|axis| axis.size);
    let possible = |choice: &Choice| match choice.method {
        Method::Gemv(_) => is_gemv(problem),
        Method::TensorCores => tensor_cores::can_run(problem, device),
        Method::Simple | Method::Tiled(_) => true,
    };
    if let Some(forced) = device.forced.filter(possible) {
        Choice::fitted(forced.method, forced.splits, problem, device)
    } else if k <= SHALLOW || (k <= 64 && m * n <= 256) {
        Choice { method: Method::Simple, splits: 1 }
    } else if is_gemv(problem) {
        choose_gemv(problem, device)
    } else if tensor_cores::can_run(problem, device) && tensor_cores::pays(problem) {
        Choice { method: Method::TensorCores, splits: 1 }
    } else {
        choose_tile(problem, device)
    }
}

/// These run at memory speed once enough loads are in flight.
fn choose_gemv(problem: &Problem, device: &DeviceInfo) -> Choice {
    let (few_rows, _) = with_few_rows(problem);
    let [_, n, k] = few_rows.mnk().map(|axis| axis.size);
    let deep = if is_dot(&few_rows) { k >= 2048 } else { k >= 256 && n <= 16 };
    let team = if k < 48 { 0 } else { 1 + usize::from(deep) };
    let method = Method::Gemv(team);
    let to_fill = (device.class.cores() * 8) / method.groups(problem);
    let worth_a_pass = k / (TEAMS[team] * 16);
    Choice::fitted(method, if worth_a_pass < 4 { 1 } else { to_fill.min(worth_a_pass) }, problem, device)
}

fn choose_tile(problem: &Problem, device: &DeviceInfo) -> Choice {
    let depth = problem.mnk()[2].size;
    let most_parts = if depth < LEAST_SPLIT_DEPTH { 1 } else { depth / 64 };
    let mut best = (f64::INFINITY, Choice { method: Method::Simple, splits: 1 });
    for (index, tile) in TILES.iter().enumerate().filter(|(_, tile)| tile.least_class <= device.class) {
        let method = Method::Tiled(index);
        let groups = method.groups(problem);
        let most = (2 * tile.resident * device.class.cores()).div_ceil(groups).min(most_parts);
        let mut splits = 1;
        while splits <= most {
            let choice = Choice::fitted(method, splits, problem, device);
            let time = estimate(tile, choice, (groups * choice.splits).div_ceil(device.class.cores()), problem);
            if time < best.0 {
                best = (time, choice);
            }
            splits += splits.div_ceil(4);
        }
    }
    best.1
}

/// Nanoseconds until the busiest core is done.
fn estimate(tile: &Tile, choice: Choice, per_core: usize, problem: &Problem) -> f64 {
    let depth = problem.mnk()[2].size;

    let wave = |groups: usize| if groups == 0 { 0.0 } else { tile.alone.max(groups as f64 * tile.crowded) };
    let step = (per_core / tile.resident) as f64 * wave(tile.resident) + wave(per_core % tile.resident);
    let steps = choice.split_length(depth).min(depth).next_multiple_of(tile.sizes[2]) as f64
        + (tile.sizes[3] * tile.sizes[4]) as f64 * STEPS_PER_STORE;
    let partial_sums = choice.splits as f64 * problem.outputs() as f64;
    step * steps + if choice.splits > 1 { REDUCE_LAUNCH_NS + partial_sums * PARTIAL_SUM_NS } else { 0.0 }
}
