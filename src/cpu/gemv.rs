//! Products with a few rows or columns, which read their large operand once and pack nothing.

use super::memory::{LINE, Source};
use super::simd::{axpy, dot};
use crate::plan::choice::{GEMV_ROWS, is_dot, with_few_rows};
use crate::problem::{A, B, C, Problem};

/// c += a · b
pub fn accumulate(problem: &Problem, a: Source, b: Source, c: &mut [f32]) {
    let (problem, transposed) = with_few_rows(problem);
    let (a, b) = if transposed { (b, a) } else { (a, b) };
    let [m, n, k] = problem.mnk();
    let by_dots = is_dot(&problem);
    let (mut spare_a, mut spare_b, mut sums) = ([[0.0; LINE]; GEMV_ROWS], [0.0; LINE], [[0.0; LINE]; GEMV_ROWS]);

    for batch in 0..problem.batches() {
        let origins = problem.origins(batch);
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
