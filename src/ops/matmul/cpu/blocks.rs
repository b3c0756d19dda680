//! Cuts a product into tiles for threads, and each tile along k into blocks that take a few milliseconds.
//!
//! k is cut only where the kernel would start a new sum anyway, so the bits do not depend on the cut.

use super::gemm::BLOCK_K;
use crate::core::blocks::{Blocks, CPU_BLOCK_WORK};
use crate::core::layout::Layout;
use crate::ops::matmul::product::{Matmul, Order, Schedule, is_gemv};

/// Of a block's result, and of all its operands.
pub const MAX_OUTPUTS: usize = 1 << 18;
pub const MAX_ELEMENTS: usize = 1 << 20;
/// In multiply-adds: a millisecond, and about the time of a message.
const LEAST_SHARED_WORK: u64 = 1 << 23;
const LEAST_TILE_WORK: u64 = 1 << 21;
/// With fewer multiply-adds for each element, the one thread that copies would take as long as it would to compute.
const LEAST_INTENSITY: u64 = 12;

/// Whether workers would speed a product up.
pub fn is_shareable(layout: &Layout) -> bool {
    let work = layout.multiply_adds();
    !is_gemv(layout) && work >= LEAST_SHARED_WORK && work >= LEAST_INTENSITY * layout.total_elements()
}

/// For a product that is no GEMV: its blocks, and the product to make each from.
pub fn cut(product: &Matmul, threads: usize) -> (Blocks<'_>, Matmul) {
    let (whole, depth) = (&product.layout, product.layout.sizes()[2]);
    let threads = if is_shareable(whole) { threads } else { 1 };
    let fits = |block: &Layout| {
        block.multiply_adds() <= CPU_BLOCK_WORK
            && block.outputs() <= MAX_OUTPUTS
            && block.total_elements() <= MAX_ELEMENTS as u64
    };
    let is_balanced = |block: &Layout| {
        let tiles = whole.outputs().div_ceil(block.outputs());
        tiles.is_multiple_of(threads)
            || tiles >= 4 * threads
            || (block.outputs() as u64 * depth as u64) < 2 * LEAST_TILE_WORK
            || block.multiply_adds() < 2 * LEAST_INTENSITY * block.total_elements()
    };
    // Workers are fed in turn, and the last should not wait long for its first block.
    let may_deepen = |block: &Layout| fits(block) && (threads == 1 || block.multiply_adds() <= CPU_BLOCK_WORK / 4);
    let blocks = Blocks::tiled(whole, BLOCK_K, &|block| fits(block) && is_balanced(block)).deepened(&may_deepen);
    (blocks, Matmul { schedule: Some(Schedule::whole(Order::Tiled)), ..product.clone() })
}
