//! Products with a few rows or columns, which read their large operand once and pack nothing.

use crate::core::layout::Layout;
use crate::core::memory::{LINE, Reader};
use crate::core::simd::{axpy, dot};
use crate::ops::matmul::product::{A, B, C, GEMV_ROWS, is_dot, with_few_rows};

/// c += a · b
pub fn accumulate(layout: &Layout, a: &Reader, b: &Reader, c: &mut [f32]) {
    let (layout, transposed) = with_few_rows(layout);
    let (a, b) = if transposed { (b, a) } else { (a, b) };
    let [m, n, k] = layout.mnk();
    let by_dots = is_dot(&layout);
    let (mut spare_a, mut spare_b, mut sums) = ([[0.0; LINE]; GEMV_ROWS], [0.0; LINE], [[0.0; LINE]; GEMV_ROWS]);

    for batch in 0..layout.batches() {
        let origins = layout.origins(batch);
        let at = |row: usize, col: usize| origins[C] + row * m.strides[C] + col * n.strides[C];
        for first in (0..k.size).step_by(LINE) {
            let depth = LINE.min(k.size - first);
            let mut rows: [&[f32]; GEMV_ROWS] = [&[]; GEMV_ROWS];
            for (row, spare) in spare_a.iter_mut().enumerate().take(m.size) {
                rows[row] =
                    a.line(origins[A] + row * m.strides[A] + first * k.strides[A], k.strides[A], &mut spare[..depth]);
            }
            let (rows, b_start) = (&rows[..m.size], origins[B] + first * k.strides[B]);

            if by_dots {
                for col in 0..n.size {
                    let line = b.line(b_start + col * n.strides[B], 1, &mut spare_b[..depth]);
                    rows.iter().enumerate().for_each(|(row, values)| c[at(row, col)] += dot(values, line));
                }
                continue;
            }
            for col in (0..n.size).step_by(LINE) {
                let cols = LINE.min(n.size - col);
                for step in 0..depth {
                    let line = b.line(b_start + step * k.strides[B] + col, 1, &mut spare_b[..cols]);
                    sums.iter_mut().zip(rows).for_each(|(sums, values)| axpy(&mut sums[..cols], values[step], line));
                }
                for (row, sums) in sums.iter_mut().enumerate().take(m.size) {
                    sums[..cols].iter_mut().zip(col..).for_each(|(sum, col)| c[at(row, col)] += std::mem::take(sum));
                }
            }
        }
    }
}
