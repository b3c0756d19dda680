//! Cuts a product's result into tiles for the threads of a team. k is never cut, so no bit depends on them.

use crate::kernel::{COLS, ROWS, Strided, multiply_tile};

/// A tile of this many multiply-adds takes a few milliseconds. More of those even out threads of unequal speed.
const TILE_WORK: u64 = 1 << 25;
const MOST_ROUNDS: u64 = 8;

/// Gives the start and length of one of some parts of a side, which are multiples of `unit` but for the last.
fn part(side: usize, unit: usize, index: usize, parts: usize) -> (usize, usize) {
    let edge = |index: usize| side.min((side.div_ceil(unit) as u64 * index as u64 / parts as u64) as usize * unit);
    (edge(index), edge(index + 1) - edge(index))
}

/// Adds scale · a · bᵀ to the m × n matrix c, or to zeros unless `keeps_c`.
///
/// # Safety
/// Each matrix must be valid at these sizes and strides, and c must overlap neither of the others.
#[inline(never)]
pub unsafe fn multiply_add([m, n, k]: [usize; 3], c: Strided, keeps_c: bool, scale: f64, a: Strided, b: Strided) {
    // The kernel's vectors lie along the result's rows, so a column-major result is computed as its transpose.
    let turned = Strided { strides: [c.strides[1], c.strides[0]], ..c };
    let (m, n, c, a, b) = if c.strides[1] == 1 { (m, n, c, a, b) } else { (n, m, turned, b, a) };
    let work = m as u64 * n as u64 * k as u64;
    let threads = tilemul_team::threads(work);
    if threads == 1 {
        // SAFETY: the caller vouches for the matrices.
        return unsafe { multiply_tile([m, n, k], c, keeps_c, scale, a, b) };
    }
    let tiles = threads * (work / (threads as u64 * TILE_WORK)).clamp(1, MOST_ROUNDS) as usize;
    // Each tile packs its own lines of both inputs, so square ones pack the least.
    let divisors = (1..=tiles).filter(|&down| tiles.is_multiple_of(down));
    let down = divisors.min_by_key(|down| m.div_ceil(*down) + n.div_ceil(tiles / down)).unwrap_or(1);
    tilemul_team::each(work, tiles, &|tile| {
        let (top, rows) = part(m, ROWS, tile % down, down);
        let (left, cols) = part(n, COLS, tile / down, tiles / down);
        if rows > 0 && cols > 0 {
            // SAFETY: the tile lies within c, and overlaps no other.
            unsafe { multiply_tile([rows, cols, k], c.at(top, left), keeps_c, scale, a.at(top, 0), b.at(left, 0)) }
        }
    });
}
