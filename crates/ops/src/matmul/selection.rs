//! Which tile runs a product. All give the same bits, so this may follow the clock.

use super::product::{Matmul, Order, Schedule};
use crate::operation::Operands;
use tilemul_arithmetic::product::{A, B};
use tilemul_kernel::dispatch::LANES;
use tilemul_kernel::method::Method;
use tilemul_kernel::profile::{Kind, Profile};
use tilemul_kernel::tile::Tile;
use tilemul_kernel::tiles;

/// Up to this many multiply-adds, a first call is over sooner on the plain tile, which compiles quickest.
const VERY_BRIEF: u64 = 1 << 25;
/// Up to this many multiply-adds, a first call is over sooner on the quickest candidate.
const BRIEF: u64 = 1 << 27;

/// Products with one key use the same shader variants, and are near enough in size to share a winner.
fn key(product: &Matmul, schedule: Schedule, operands: &Operands) -> u32 {
    let (layout, epilogue) = (&product.layout, &product.epilogue);
    let [m, n, k] = layout.mnk();
    let mut key = 0x811c_9dc5u32;
    let mut mix = |value: usize| key = (key ^ value as u32).wrapping_mul(0x0100_0193).rotate_left(13);
    for size in [m.size, n.size, k.size, layout.batches(), schedule.splits(k.size).min(2)] {
        mix(size.next_power_of_two());
    }
    for index in layout.operands() {
        let Some(operand) = operands.get(index) else { continue };
        let outer = [m, n, k]
            .iter()
            .fold(operand.offset, |bits, axis| bits | axis.strides[index] & !usize::from(axis.strides[index] == 1));
        mix(index + 8 * operand.dtype as usize + 256 * usize::from(outer.is_multiple_of(4)));
    }
    mix(usize::from(m.strides[A] == 1) + 2 * usize::from(n.strides[B] == 1) + 4 * usize::from(epilogue.accumulate));
    mix(epilogue.activation as usize + 256 * product.term as usize);
    epilogue.tail.iter().flat_map(|tail| &tail.steps).for_each(|step| mix(step.function as usize));
    key
}

/// Gives the tile to run, and the product's key if that tile is only the default.
pub fn tile(product: &Matmul, schedule: Schedule, operands: &Operands, gpu: &Profile) -> (Tile, Option<u32>) {
    match (product.tile, gpu.forced.map(|forced| forced.method)) {
        _ if schedule.order != Order::Tiled => (tiles::QUICK, None),
        (Some(tile), _) | (_, Some(Method::Tiled(tile))) => (tile, None),
        _ => {
            let key = key(product, schedule, operands);
            gpu.winner(key).map_or_else(|| (default(product, schedule, operands, gpu), Some(key)), |tile| (tile, None))
        }
    }
}

fn is_coded(operand: usize, operands: &Operands) -> bool {
    operands.get(operand).is_some_and(|operand| operand.dtype.format().codes().is_some())
}

pub fn estimate(
    product: &Matmul,
    schedule: Schedule,
    tile: Tile,
    factor: f64,
    operands: &Operands,
    gpu: &Profile,
) -> f64 {
    let coded = [A, B].into_iter().filter(|&operand| is_coded(operand, operands));
    let decoding: f64 = coded.map(|operand| tiles::decoding_time(tile, tile.group()[operand])).sum();
    let step = (tiles::step_time(tile) + decoding) * factor;
    tiles::estimate(tile, step, &product.layout, schedule.split_length, gpu.cores())
}

/// Gives the tile that runs until there is a winner. Without `tune` it is a modest one, since large tiles are slow to
/// compile and suit only some GPUs. They do pay where each workgroup has weights to decode.
pub fn default(product: &Matmul, schedule: Schedule, operands: &Operands, gpu: &Profile) -> Tile {
    let (is_tuned, work) = (gpu.tuning.cores.is_some(), product.layout.multiply_adds());
    let decodes = gpu.kind == Kind::Computer && (is_coded(A, operands) || is_coded(B, operands));
    if !is_tuned && !decodes && work <= BRIEF {
        let is_plain = work <= VERY_BRIEF && !gpu.is_routed && gpu.fits(tiles::PLAIN);
        return if is_plain { tiles::PLAIN } else { tiles::quickest(gpu) };
    }
    let is_modest = |tile: &Tile| tile.lanes() <= LANES && tile.invocation()[0] * tile.invocation()[1] <= 32;
    let suits = |tile: &Tile| is_tuned || is_modest(tile) || (decodes && Profile::fits_everywhere(*tile));
    let ranked = tiles::ranked(gpu, &|tile, factor| estimate(product, schedule, tile, factor, operands, gpu));
    ranked.into_iter().map(|(tile, _)| tile).find(suits).unwrap_or_else(|| tiles::quickest(gpu))
}
