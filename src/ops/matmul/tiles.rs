//! The tiles that are candidates for a product, and a first guess at their speed from counts of operations.

use crate::core::blocks::WORK_PER_ELEMENT;
use crate::core::layout::Layout;
use crate::kernel::profile::Profile;
use crate::kernel::tile::{Staging, Tile};

const fn shared([m, n, k, own_m, own_n]: [usize; 5], unrolled: usize) -> Tile {
    Tile::new([m, n, k], [own_m, own_n], Staging::Shared { unrolled }).unwrap()
}

const fn in_registers([m, n, own_m, own_n]: [usize; 4]) -> Tile {
    Tile::new([m, n, 4], [own_m, own_n], Staging::Registers).unwrap()
}

/// For very brief products until the tuner has a winner, and for any when every other tile is broken.
pub const PLAIN: Tile = Tile::new([8, 32, 1], [1, 4], Staging::Plain).unwrap();
/// Compiles soon, and is passable everywhere.
pub const QUICK: Tile = in_registers([32, 32, 4, 4]);
pub const MIDDLING: Tile = shared([64, 64, 16, 8, 4], 16);

/// The later ones compile sooner.
pub const TILES: [Tile; 17] = [
    // These two need more than the default limits.
    shared([128, 128, 16, 16, 8], 16),
    shared([128, 128, 16, 8, 8], 16),
    shared([64, 128, 16, 8, 8], 16),
    shared([128, 64, 16, 8, 8], 16),
    MIDDLING,
    shared([128, 32, 16, 8, 4], 16),
    shared([32, 64, 16, 4, 4], 16),
    shared([32, 32, 32, 4, 4], 32),
    shared([16, 64, 32, 4, 4], 32),
    shared([64, 16, 32, 4, 4], 32),
    shared([16, 32, 32, 1, 4], 32),
    shared([16, 16, 64, 1, 4], 64),
    shared([64, 64, 8, 8, 8], 1),
    shared([32, 32, 8, 4, 4], 1),
    in_registers([64, 64, 8, 8]),
    QUICK,
    PLAIN,
];

// Times are in multiply-adds of one core.
const SHARED_READ: usize = 1;
const CACHED_READ: usize = 8;
/// What a step of k waits for memory when no other workgroup fills the gap, in a slice of 16 steps or more.
const LATENCY: f64 = 4096.0;
/// For each sum that an invocation holds, the epilogue takes about as long as this many steps of k.
const STEPS_PER_STORE: f64 = 0.5;
/// And the wait for the first slice as long as this many.
const STEPS_TO_START: f64 = 16.0;

/// The counts say little about these, so each is tried once on every device.
pub fn suits_other_gpus(tile: Tile) -> bool {
    tile.staging() != Staging::Shared { unrolled: tile.group()[2] }
}

pub fn working(gpu: &Profile) -> impl Iterator<Item = Tile> {
    TILES.iter().copied().filter(|&tile| gpu.fits(tile))
}

/// Those that are worth timing.
pub fn candidates(gpu: &Profile) -> impl Iterator<Item = Tile> {
    working(gpu).filter(|&tile| tile != PLAIN)
}

/// The candidate that compiles soonest.
pub fn quickest(gpu: &Profile) -> Tile {
    candidates(gpu).last().unwrap_or(PLAIN)
}

pub fn groups(tile: Tile, layout: &Layout) -> usize {
    let ([m, n, _], [rows, cols, _]) = (layout.sizes(), tile.group());
    layout.batches() * m.div_ceil(rows) * n.div_ceil(cols)
}

/// One workgroup's step of k.
fn step_time(tile: Tile) -> f64 {
    let ([m, n, _], [own_m, own_n]) = (tile.group(), tile.invocation());
    let read = if tile.staging() == Staging::Registers { 2 * CACHED_READ } else { SHARED_READ };
    (m * n + (m + n) * WORK_PER_ELEMENT as usize + tile.lanes() * (own_m + own_n) * read / 2) as f64
}

/// The share of its time that a workgroup keeps its core busy, if it is alone there.
pub fn utilisation(tile: Tile) -> f64 {
    step_time(tile) / (step_time(tile) + LATENCY)
}

/// Until the busiest core is done, if each step takes `factor` times what its operations suggest.
pub fn estimate(tile: Tile, factor: f64, layout: &Layout, split_length: usize, cores: usize) -> f64 {
    let (depth, slice, [own_m, own_n]) = (layout.sizes()[2], tile.group()[2], tile.invocation());
    let per_core = (groups(tile, layout) as u64 * depth.div_ceil(split_length) as u64).div_ceil(cores as u64);
    let steps = split_length.min(depth).next_multiple_of(slice) as f64 + (own_m * own_n) as f64 * STEPS_PER_STORE;
    (per_core as f64 * step_time(tile) * factor + LATENCY * (16 / slice).max(1) as f64) * (steps + STEPS_TO_START)
}

/// Fastest first, by the estimates and what has been measured.
pub fn ranked(layout: &Layout, split_length: usize, gpu: &Profile) -> Vec<(Tile, f64)> {
    let mut ranked: Vec<(Tile, f64)> = Vec::new();
    for tile in candidates(gpu) {
        let factor = gpu.tuning.factor(tile).unwrap_or(if suits_other_gpus(tile) { 1.25 } else { 1.0 });
        let time = estimate(tile, factor, layout, split_length, gpu.cores());
        ranked.insert(ranked.partition_point(|&(_, other)| other <= time), (tile, time));
    }
    ranked
}
