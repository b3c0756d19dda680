//! Cuts a product into tiles for threads, and each tile along k into parts that take a few milliseconds.
//!
//! k is cut only where the kernel would start a new sum anyway, so the bits do not depend on the cut.

use super::gemm::{COLS, KC};
use super::gemv::{STRETCH, Thin};
use super::product::ProductKernel;
use crate::parts::{CpuParts, LEAST_INTENSITY, Sharing, Threads, fits_a_job};
use crate::product::{A, B, Product, is_gemv};
use tilemul_core::dtype::codes::GROUP;
use tilemul_core::layout::Layout;
use tilemul_core::partition::{Budget, CPU_PART_WORK, Partition};

/// These many multiply-adds take a millisecond, and about the time of a message.
const LEAST_SHARED_WORK: u64 = 1 << 23;
const LEAST_TILE_WORK: u64 = 1 << 21;
/// Reading an element from memory takes about as long as this many multiply-adds.
const READING_COST: u64 = 4;

/// With more rows than this, sending them to every worker costs more than sending the weights.
const MOST_KEPT_ROWS: usize = 128;
/// With shorter sums, fetching the results takes as long as computing them.
const LEAST_KEPT_DEPTH: usize = 64;
/// A tile of kept weights has at most this many, in at most this many lines.
const TILE_WEIGHTS: usize = 1 << 19;
const TILE_LINES: usize = 1536;

pub fn cost(layout: &Layout) -> u64 {
    layout.multiply_adds() + READING_COST * layout.total_elements()
}

/// Whether workers would speed a product up, if they were sent all its operands.
pub fn is_shareable(layout: &Layout) -> bool {
    let work = layout.multiply_adds();
    !is_gemv(layout) && work >= LEAST_SHARED_WORK && work >= LEAST_INTENSITY * layout.total_elements()
}

fn tiles(whole: &Layout, threads: usize) -> Partition<'_> {
    let depth = whole.sizes()[2];
    let fits = |part: &Layout| part.multiply_adds() <= CPU_PART_WORK && fits_a_job(part);
    let is_balanced = |part: &Layout| {
        let tiles = whole.outputs().div_ceil(part.outputs());
        tiles.is_multiple_of(threads)
            || tiles >= 4 * threads
            || (part.outputs() as u64 * depth as u64) < 2 * LEAST_TILE_WORK
            || part.multiply_adds() < 2 * LEAST_INTENSITY * part.total_elements()
    };
    // Workers are fed in turn, and the last should not wait long for its first part.
    let may_deepen = |part: &Layout| fits(part) && (threads == 1 || part.multiply_adds() <= CPU_PART_WORK / 4);
    Partition::tiled(whole, KC, &|part| fits(part) && is_balanced(part)).deepened(&may_deepen)
}

/// The few lines stay together, since one alone may have a kernel of its own.
fn thin_parts(whole: &Layout, thin: Thin) -> Partition<'_> {
    let [m, n, _] = whole.sizes();
    let lines = if thin.by_dots { 64 } else { 512 };
    let least = if thin.is_transposed { [lines, n, STRETCH] } else { [m, lines, STRETCH] };
    Partition::grown(whole.clone(), &least, &|part| cost(part) <= CPU_PART_WORK / 2 && part.outputs() <= 1 << 18)
}

/// Deals the lines of the large operand out to the threads. The cut follows from the number of threads and from that
/// operand alone, so that what workers keep of it serves any number of rows.
pub fn dealt(whole: &Layout, cost: u64, threads: Threads) -> Option<(Partition<'_>, Sharing)> {
    let [m, n, k] = whole.sizes();
    let (rows, lines, depth) = (m.min(n), m.max(n), k.clamp(1, STRETCH));
    let useful = threads.useful(cost);
    // Few counts of threads make for few different copies.
    let count = if useful == threads.count { useful } else { 1 << useful.ilog2() };
    if count == 1 || whole.batches() > 1 || k < LEAST_KEPT_DEPTH || rows > MOST_KEPT_ROWS.min(lines / 2) {
        return None;
    }
    let tiles = lines.div_ceil(TILE_LINES.min(TILE_WEIGHTS / depth)).next_multiple_of(count);
    let input = if n < m { A } else { B };
    // A tile is whole panels of the tiled kernel, unless it could split the blocks of a dtype.
    let unit = if whole.mnk()[2].strides[input] == 1 { COLS } else { GROUP };
    let width = lines.div_ceil(tiles).next_multiple_of(unit);
    let sizes = if input == A { [width, rows, depth] } else { [rows, width, depth] };
    let grid = Partition::whole(whole, true).cut_to(&sizes);
    (width < lines && fits_a_job(grid.largest())).then_some((grid, Sharing::Kept { input, threads: count }))
}

pub fn cut(product: &Product, threads: Threads) -> CpuParts<'_> {
    let (whole, kernel) = (&product.layout, ProductKernel::of(product));
    let is_in_place = tilemul_core::HAS_TENSORS && !threads.is_copied;
    let kept = if is_in_place && threads.may_keep { dealt(whole, cost(whole), threads) } else { None };
    let (grid, sharing) = kept.unwrap_or_else(|| match kernel.thin {
        Some(thin) if is_in_place => (thin_parts(whole, thin), Sharing::None),
        Some(_) => (Partition::new(whole, &Budget::cpu(whole)), Sharing::None),
        None if threads.count > 1 && is_shareable(whole) => (tiles(whole, threads.count), Sharing::Copies),
        None => (tiles(whole, 1), Sharing::None),
    });
    CpuParts { grid, kernel: Box::new(kernel), sharing }
}
