//! Which tile runs a product. All give the same bits, so this may follow the clock.

use super::product::{A, B, C, Matmul, Schedule};
use super::tiles;
use crate::kernel::dispatch::LANES;
use crate::kernel::method::Method;
use crate::kernel::profile::Profile;
use crate::kernel::tile::Tile;
use crate::ops::operation::Operands;

/// Up to these many multiply-adds, a first call is over sooner on the plain tile, and on the quick one.
const VERY_BRIEF: u64 = 1 << 25;
const BRIEF: u64 = 1 << 27;

/// Keeps the leading bits.
fn rounded(size: usize, bits: u32) -> usize {
    size.next_multiple_of(1 << size.max(1).ilog2().saturating_sub(bits))
}

/// Products with one key use the same shader variants, and are near enough in size to share a winner.
pub fn key(product: &Matmul, schedule: Schedule, operands: &Operands) -> u32 {
    let (layout, epilogue) = (&product.layout, product.epilogue);
    let [m, n, k] = layout.mnk();
    let mut key = 0x811c_9dc5u32;
    let mut mix = |value: usize| key = (key ^ value as u32).wrapping_mul(0x0100_0193).rotate_left(13);
    for (size, bits) in [(m.size, 2), (n.size, 2), (k.size, 0), (layout.batches(), 2), (schedule.splits(k.size), 2)] {
        mix(rounded(size, bits));
    }
    for index in 0..=C {
        let operand = if index == C { Some(operands.output) } else { operands.input(index).map(|input| input.operand) };
        let Some(operand) = operand.filter(|_| layout.offsets[index].is_some()) else { continue };
        let outer = [m, n, k]
            .iter()
            .fold(operand.offset, |bits, axis| bits | axis.strides[index] & !usize::from(axis.strides[index] == 1));
        mix(index + 4 * operand.dtype as usize + 256 * usize::from(outer.is_multiple_of(4)));
    }
    mix(usize::from(m.strides[A] == 1) + 2 * usize::from(n.strides[B] == 1) + 4 * usize::from(epilogue.accumulate));
    mix(epilogue.activation as usize + 256 * product.term as usize);
    key
}

/// The tile that is forced or has won, if any.
pub fn settled(key: u32, gpu: &Profile) -> Option<Tile> {
    match gpu.forced.map(|forced| forced.method) {
        Some(Method::Tiled(tile)) => Some(tile),
        _ => gpu.tuning.winner(key).filter(|&tile| gpu.fits(tile)),
    }
}

/// Runs until there is a winner. Without `tune`, large tiles are too slow to compile and too often wrong.
pub fn default(product: &Matmul, schedule: Schedule, gpu: &Profile) -> Tile {
    let tuned = gpu.tuning.cores.is_some();
    if !tuned && product.layout.multiply_adds() <= BRIEF {
        let is_plain = product.layout.multiply_adds() <= VERY_BRIEF && !gpu.is_routed && gpu.fits(tiles::PLAIN);
        return if is_plain { tiles::PLAIN } else { tiles::quickest(gpu) };
    }
    let modest = |tile: &Tile| tile.lanes() <= LANES && tile.invocation()[0] * tile.invocation()[1] <= 32;
    let mut ranked = tiles::ranked(&product.layout, schedule.split_length, gpu).into_iter().map(|(tile, _)| tile);
    ranked.find(|tile| tuned || modest(tile)).unwrap_or_else(|| tiles::quickest(gpu))
}
