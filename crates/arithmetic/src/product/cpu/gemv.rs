//! Products with a few rows or columns, which read their large operand once, in order, and pack nothing.

use super::coded_dot::CodedDot;
use crate::product::{A, B, C, Precision, Term, is_dot, transposed, with_few_rows};
use tilemul_core::dtype::codes::GROUP;
use tilemul_core::dtype::fused_dot::MAX_GROUPS;
use tilemul_core::error::Result;
use tilemul_core::layout::Layout;
use tilemul_core::memory::{LINE, Reader, zeroed};
use tilemul_core::simd::{axpy, dot, squared_distance};

/// The few rows are held in stretches of this length, which fit the L2 cache.
pub const STRETCH: usize = 16 * LINE;
const _: () = assert!(STRETCH <= MAX_GROUPS * GROUP);

/// How a thin product runs. Its parts all run as the whole would, whatever their own shapes, and so give its bits.
#[derive(Clone, Copy)]
pub struct Thin {
    /// Whether the few lines are columns.
    pub is_transposed: bool,
    pub by_dots: bool,
    pub term: Term,
    /// Whether the few lines are rounded, where the weights are in a block format.
    pub rounds: bool,
}

impl Thin {
    /// For a distance, both operands must be contiguous along k.
    pub fn of(layout: &Layout, term: Term, precision: Precision) -> Self {
        let (few_rows, is_transposed) = with_few_rows(layout);
        let by_dots = term == Term::SquaredDifference || is_dot(&few_rows);
        Self { is_transposed, by_dots, term, rounds: precision == Precision::Low }
    }
}

/// Adds to c.
pub fn accumulate(layout: &Layout, thin: Thin, a: &Reader, b: &Reader, c: &mut [f32]) -> Result {
    let Thin { is_transposed, by_dots, term, rounds } = thin;
    let (layout, a, b) = if is_transposed { (&transposed(layout), b, a) } else { (layout, a, b) };
    let [m, n, k] = layout.mnk();
    let sum_of = if term == Term::Product { dot } else { squared_distance };
    let (most_depth, most_cols) = (k.size.min(STRETCH), if by_dots { 0 } else { n.size.min(STRETCH) });
    let mut memory: Vec<f32> = zeroed(m.size * (most_depth + most_cols))?;
    let (rows, sums) = memory.split_at_mut(m.size * most_depth);
    let mut spare = [0.0; LINE];
    for batch in 0..layout.batches() {
        let origins = layout.origins(batch);
        for first in (0..k.size).step_by(STRETCH) {
            let (depth, b_start) = (STRETCH.min(k.size - first), origins[B] + first * k.strides[B]);
            let rows = &mut rows[..m.size * depth];
            for (row, values) in rows.chunks_mut(depth).enumerate() {
                a.copy(origins[A] + row * m.strides[A] + first * k.strides[A], k.strides[A], values);
            }
            let mut add =
                |row: usize, col: usize, sum: f32| c[origins[C] + row * m.strides[C] + col * n.strides[C]] += sum;
            if let Some(codes) = b.format().codes().filter(|_| by_dots && term == Term::Product) {
                CodedDot::new(codes, rows, depth, rounds)?.multiply(b, [b_start, n.strides[B], n.size], &mut add);
            } else if by_dots {
                for col in 0..n.size {
                    if m.size == 1
                        && term == Term::Product
                        && let Some(sum) = b.dot(b_start + col * n.strides[B], rows)
                    {
                        add(0, col, sum);
                        continue;
                    }
                    for done in (0..depth).step_by(LINE) {
                        let line = b.line(b_start + col * n.strides[B] + done, 1, &mut spare[..LINE.min(depth - done)]);
                        (0..m.size)
                            .for_each(|row| add(row, col, sum_of(&rows[row * depth + done..][..line.len()], line)));
                    }
                }
            } else {
                for first_col in (0..n.size).step_by(STRETCH) {
                    let cols = STRETCH.min(n.size - first_col);
                    for step in 0..depth {
                        for done in (0..cols).step_by(LINE) {
                            let start = b_start + step * k.strides[B] + first_col + done;
                            let line = b.line(start, 1, &mut spare[..LINE.min(cols - done)]);
                            for row in 0..m.size {
                                axpy(&mut sums[row * cols + done..][..line.len()], rows[row * depth + step], line);
                            }
                        }
                    }
                    for (row, sums) in sums.chunks_mut(cols).enumerate().take(m.size) {
                        sums.iter_mut().zip(first_col..).for_each(|(sum, col)| add(row, col, std::mem::take(sum)));
                    }
                }
            }
        }
    }
    Ok(())
}
