//! The tiles that are candidates for a product, and a first guess at their speed from counts of operations.

use crate::profile::Profile;
use crate::tile::{Staging, Tile};
use tilemul_core::layout::Layout;
use tilemul_core::partition::WORK_PER_ELEMENT;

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

/// ExecuTorch uses this on Apple's GPUs.
const MANY_LANES: Tile = shared([64, 64, 16, 4, 4], 16);

/// The later ones compile sooner.
pub const TILES: [Tile; 21] = [
    // These three need more than the default limits.
    shared([128, 128, 16, 16, 8], 16),
    shared([128, 128, 16, 8, 8], 16),
    MANY_LANES,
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
    // ML Drift uses these for each invocation on Apple's GPUs, on AMD's, and on Mali and Adreno.
    in_registers([32, 32, 2, 16]),
    in_registers([32, 32, 4, 8]),
    in_registers([16, 32, 4, 8]),
    QUICK,
    PLAIN,
];

// Times are in multiply-adds of one core.
const SHARED_READ: usize = 1;
const CACHED_READ: usize = 8;
const DECODE_TIME: f64 = 128.0;
/// This is what a step of k waits for memory when no other workgroup fills the gap, in a slice of 16 steps or more.
const LATENCY: f64 = 4096.0;
/// For each sum that an invocation holds, the epilogue takes about as long as this many steps of k.
const STEPS_PER_STORE: f64 = 0.5;
/// The wait for the first slice takes as long as this many steps of k.
const STEPS_TO_START: f64 = 16.0;

/// The counts say little about these, so each is tried once on every device.
pub fn suits_other_gpus(tile: Tile) -> bool {
    tile == MANY_LANES || tile.staging() != Staging::Shared { unrolled: tile.group()[2] }
}

pub fn working(gpu: &Profile) -> impl Iterator<Item = Tile> {
    TILES.iter().copied().filter(|&tile| gpu.fits(tile))
}

pub fn candidates(gpu: &Profile) -> impl Iterator<Item = Tile> {
    working(gpu).filter(|&tile| tile != PLAIN)
}

/// Gives the candidate that compiles soonest.
pub fn quickest(gpu: &Profile) -> Tile {
    candidates(gpu).last().unwrap_or(PLAIN)
}

pub fn groups(tile: Tile, layout: &Layout) -> usize {
    let ([m, n, _], [rows, cols, _]) = (layout.sizes(), tile.group());
    layout.batches() * m.div_ceil(rows) * n.div_ceil(cols)
}

/// Estimates one workgroup's step of k, from its operations.
pub fn step_time(tile: Tile) -> f64 {
    let ([m, n, _], [own_m, own_n]) = (tile.group(), tile.invocation());
    let read = if tile.staging() == Staging::Registers { 2 * CACHED_READ } else { SHARED_READ };
    (m * n + (m + n) * WORK_PER_ELEMENT as usize + tile.lanes() * (own_m + own_n) * read / 2) as f64
}

/// The share of its time that a workgroup keeps its core busy, if it is alone there.
pub fn utilisation(tile: Tile) -> f64 {
    step_time(tile) / (step_time(tile) + LATENCY)
}

/// Gives what a tile adds to each step of k for an operand in a block format, of which a workgroup takes `lines`. A
/// tile that cannot load four steps at once decodes a quad for each value.
pub fn decoding_time(tile: Tile, lines: usize) -> f64 {
    if tile.loads_evenly(lines, 4) { 0.0 } else { lines as f64 * DECODE_TIME }
}

/// Estimates the time until the busiest core is done, if a workgroup's step of k takes `step` on its core.
pub fn estimate(tile: Tile, step: f64, layout: &Layout, split_length: usize, cores: usize) -> f64 {
    let (depth, slice, [own_m, own_n]) = (layout.sizes()[2], tile.group()[2], tile.invocation());
    let per_core = (groups(tile, layout) as u64 * depth.div_ceil(split_length) as u64).div_ceil(cores as u64);
    let steps = split_length.min(depth).next_multiple_of(slice) as f64 + (own_m * own_n) as f64 * STEPS_PER_STORE;
    (per_core as f64 * step + LATENCY * (16 / slice).max(1) as f64) * (steps + STEPS_TO_START)
}

/// Sorts the candidates, fastest first. `estimate` takes a tile and the factor that has been measured for it.
pub fn ranked(gpu: &Profile, estimate: &dyn Fn(Tile, f64) -> f64) -> Vec<(Tile, f64)> {
    let mut ranked: Vec<(Tile, f64)> = Vec::new();
    for tile in candidates(gpu) {
        let time = estimate(tile, gpu.tuning.factor(tile).unwrap_or(if suits_other_gpus(tile) { 1.25 } else { 1.0 }));
        ranked.insert(ranked.partition_point(|&(_, other)| other <= time), (tile, time));
    }
    ranked
}
