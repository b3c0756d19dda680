//! Which matmul kernel suits a shape, and into how many parts k is split to fill the device.

use super::mma;
use super::product::{Matmul, gemv_name, is_dot, is_gemv, with_few_rows};
use crate::core::layout::Layout;
use crate::kernel::dispatch::LANES;
use crate::kernel::method::{Choice, Method};
use crate::kernel::profile::{Class, Profile};
use crate::kernel::strided::quads;
use crate::kernel::tile::Tile;

struct Candidate {
    tile: Tile,
    least_class: Class,
    /// Nanoseconds for each step of k on an H200: of a workgroup alone on its core, and of each of many.
    /// Only the ratios matter. `npm run bench -- --only tiles` gives the timings to fit them to.
    alone: f64,
    crowded: f64,
    /// Workgroups that fit on a core at once.
    resident: usize,
}

const fn tile(sizes: [usize; 5], least_class: Class, alone: f64, crowded: f64, resident: usize) -> Candidate {
    let [m, n, k, own_m, own_n] = sizes;
    Candidate { tile: Tile::new([m, n, k], [own_m, own_n]).unwrap(), least_class, alone, crowded, resident }
}

const TILES: [Candidate; 8] = [
    tile([64, 128, 16, 8, 8], Class::Medium, 64.0, 49.0, 3),
    tile([128, 64, 16, 8, 8], Class::Medium, 67.0, 51.0, 3),
    tile([64, 64, 16, 8, 4], Class::Small, 43.0, 29.0, 5),
    tile([32, 64, 16, 4, 4], Class::Emulated, 30.0, 18.0, 8),
    tile([32, 32, 32, 4, 4], Class::Emulated, 26.0, 11.7, 8),
    tile([16, 64, 32, 4, 4], Class::Emulated, 25.0, 12.5, 8),
    tile([64, 16, 32, 4, 4], Class::Emulated, 28.0, 13.0, 8),
    tile([128, 32, 16, 8, 4], Class::Small, 48.0, 32.0, 5),
];
/// Every class of device uses it.
pub const SMALL_SQUARE_TILE: Tile = TILES[4].tile;

/// Invocations that share a sum in the GEMV kernels, for a shallow, a middling and a deep k.
const TEAMS: [usize; 3] = [2, 16, 64];

/// For each sum that an invocation holds, the epilogue takes about as long as this many steps of k.
const STEPS_PER_STORE: f64 = 0.5;
const REDUCE_LAUNCH_NS: f64 = 3000.0;
const PARTIAL_SUM_NS: f64 = 0.0015;
/// Up to this k, writing the result is most of the work and tiles gain nothing.
const SHALLOW: usize = 8;
/// Below this, a split saves a microsecond at best and costs a second shader.
const LEAST_SPLIT_DEPTH: usize = 384;
const MAX_SPLITS: usize = 1024;

pub fn methods() -> impl Iterator<Item = Method> {
    let tiled = TILES.iter().map(|candidate| Method::Tiled(candidate.tile));
    [Method::Simple, Method::Mma].into_iter().chain(TEAMS.map(|team| Method::Gemv { team })).chain(tiled)
}

/// Workgroups for each part of k.
pub fn groups(method: Method, layout: &Layout) -> usize {
    let [m, n, _] = layout.sizes();
    let tiles = |rows, cols| layout.batches() * m.div_ceil(rows) * n.div_ceil(cols);
    match method {
        Method::Simple => quads(layout).div_ceil(LANES),
        Method::Gemv { team } => layout.batches() * m.max(n).div_ceil(LANES / team * 4),
        Method::Tiled(tile) => tiles(tile.group()[0], tile.group()[1]),
        Method::Mma => tiles(mma::TILE, mma::TILE),
    }
}

/// What `explain` says.
pub fn describe(product: &Matmul, gpu: &Profile) -> String {
    let Choice { method, splits } = choose(product, gpu);
    let name = if let Method::Gemv { .. } = method { gemv_name(&product.layout).into() } else { method.name() };
    if splits > 1 { format!("{name}, split-k {splits}") } else { name }
}

/// With no more splits than k, the scratch buffer and the grid allow, and none of them empty.
fn fitted(method: Method, splits: usize, layout: &Layout, gpu: &Profile) -> Choice {
    if splits <= 1 || !matches!(method, Method::Gemv { .. } | Method::Tiled(_)) {
        return Choice { method, splits: 1 };
    }
    let [m, n, k] = layout.sizes();
    let padded = (layout.batches() * m.min(n)) as u64 * m.max(n).next_multiple_of(4) as u64;
    let partial_bytes = 4 * padded.max(4 * quads(layout) as u64);
    let room = ((gpu.limits.scratch_bytes() as u64 / partial_bytes) as usize)
        .min(gpu.limits.max_groups() / groups(method, layout));

    let wanted = Choice { method, splits: splits.min(room).clamp(1, MAX_SPLITS) };
    Choice { method, splits: k.div_ceil(wanted.split_length(k).max(1)).max(1) }
}

pub fn choose(product: &Matmul, gpu: &Profile) -> Choice {
    let layout = &product.layout;
    let [m, n, k] = layout.sizes();
    let possible = |choice: &Choice| match choice.method {
        Method::Gemv { .. } => is_gemv(layout),
        Method::Mma => mma::can_run(product, gpu),
        Method::Simple | Method::Tiled(_) => true,
    };
    if let Some(forced) = gpu.forced.filter(possible) {
        fitted(forced.method, forced.splits, layout, gpu)
    } else if k <= SHALLOW || (k <= 64 && m * n <= 256) {
        Choice { method: Method::Simple, splits: 1 }
    } else if is_gemv(layout) {
        choose_gemv(layout, gpu)
    } else if mma::can_run(product, gpu) && mma::pays(product) {
        Choice { method: Method::Mma, splits: 1 }
    } else {
        choose_tile(layout, gpu)
    }
}

/// These run at memory speed once enough loads are in flight.
fn choose_gemv(layout: &Layout, gpu: &Profile) -> Choice {
    let (few_rows, _) = with_few_rows(layout);
    let [_, n, k] = few_rows.sizes();
    let deep = if is_dot(&few_rows) { k >= 2048 } else { k >= 256 && n <= 16 };
    let team = TEAMS[if k < 48 { 0 } else { 1 + usize::from(deep) }];
    let method = Method::Gemv { team };
    let to_fill = (gpu.class.cores() * 8) / groups(method, layout);
    let worth_a_pass = k / (team * 16);
    fitted(method, if worth_a_pass < 4 { 1 } else { to_fill.min(worth_a_pass) }, layout, gpu)
}

fn choose_tile(layout: &Layout, gpu: &Profile) -> Choice {
    let depth = layout.mnk()[2].size;
    let most_parts = if depth < LEAST_SPLIT_DEPTH { 1 } else { depth / 64 };
    let mut best = (f64::INFINITY, Choice { method: Method::Simple, splits: 1 });
    for tile in TILES.iter().filter(|tile| tile.least_class <= gpu.class) {
        let method = Method::Tiled(tile.tile);
        let groups = groups(method, layout);
        let most = (2 * tile.resident * gpu.class.cores()).div_ceil(groups).min(most_parts);
        let mut splits = 1;
        while splits <= most {
            let choice = fitted(method, splits, layout, gpu);
            let time = estimate(tile, choice, (groups * choice.splits).div_ceil(gpu.class.cores()), layout);
            if time < best.0 {
                best = (time, choice);
            }
            splits += splits.div_ceil(4);
        }
    }
    best.1
}

/// Nanoseconds until the busiest core is done.
fn estimate(tile: &Candidate, choice: Choice, per_core: usize, layout: &Layout) -> f64 {
    let depth = layout.mnk()[2].size;

    let wave = |groups: usize| if groups == 0 { 0.0 } else { tile.alone.max(groups as f64 * tile.crowded) };
    let step = (per_core / tile.resident) as f64 * wave(tile.resident) + wave(per_core % tile.resident);
    let steps = choice.split_length(depth).min(depth).next_multiple_of(tile.tile.group()[2]) as f64
        + (tile.tile.invocation()[0] * tile.tile.invocation()[1]) as f64 * STEPS_PER_STORE;
    let partial_sums = choice.splits as f64 * layout.outputs() as f64;
    step * steps + if choice.splits > 1 { REDUCE_LAUNCH_NS + partial_sums * PARTIAL_SUM_NS } else { 0.0 }
}
