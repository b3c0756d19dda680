//! Two small products for each tile, with a running softmax between them.

use super::{Attention, KEYS, MASK, QUERIES, RESULT, VALUES};
use crate::core::error::Result;
use crate::core::layout::{Axis, Layout};
use crate::core::memory::{LINE, Reader, zeroed};
use crate::core::simd::{axpy, decay, lanes, map, mul, splat};
use crate::ops::matmul::cpu::accumulate;
use crate::ops::operation::required;
use crate::ops::rows::divide;
use crate::ops::softmax::exponentiate;

const ROWS: usize = 66;
const POSITIONS: usize = LINE / 2;

/// c += a · b, where `a` and `c` are dense, and `b` starts at `start` and has these strides along n and k.
fn multiply(
    a: &[f32],
    b: &Reader,
    c: &mut [f32],
    [m, n, k]: [usize; 3],
    [start, along_n, along_k]: [usize; 3],
) -> Result {
    let axes = vec![
        Axis { size: m, strides: [k, 0, 0, n] },
        Axis { size: n, strides: [0, along_n, 0, 1] },
        Axis { size: k, strides: [1, along_k, 0, 0] },
    ];
    accumulate(&Layout { axes, offsets: [Some(0), Some(start), None, Some(0)] }, &Reader::of_floats(a), b, c)
}

fn scale(values: &mut [f32], factor: f32) {
    map(values, |values| mul(values, splat(factor)));
}

pub fn compute(attention: &Attention, inputs: &[Option<Reader>], result: &mut [f32]) -> Result {
    let (Attention { size, value_size, .. }, [_, group, tokens, positions]) = (attention, attention.inner());
    let (size, value_size, outer) = (*size, *value_size, &attention.axes[..attention.axes.len() - 3]);
    let (all_rows, mut spare) = (group.size * tokens.size, [0.0; POSITIONS]);
    let most_rows = all_rows.min(ROWS);
    let mut memory: Vec<f32> = zeroed(most_rows * (size + value_size + POSITIONS))?;
    let (queries, rest) = memory.split_at_mut(most_rows * size);
    let (sums, scores) = rest.split_at_mut(most_rows * value_size);
    for mut index in 0..outer.iter().map(|axis| axis.size).product() {
        let mut origins = [0; RESULT + 1];
        for axis in outer {
            origins.iter_mut().zip(axis.strides).for_each(|(origin, stride)| *origin += index % axis.size * stride);
            index /= axis.size;
        }
        for first in (0..all_rows).step_by(ROWS) {
            let (rows, mut running) = (ROWS.min(all_rows - first), [(f32::MIN, 0.0); ROWS]);
            let token = |row: usize| (first + row) / group.size;
            let start = |operand: usize, row: usize| {
                origins[operand]
                    + token(row) * tokens.strides[operand]
                    + (first + row) % group.size * group.strides[operand]
            };
            for (row, query) in queries.chunks_mut(size).take(rows).enumerate() {
                required(inputs, QUERIES).copy(start(QUERIES, row), 1, query);
            }
            scale(queries, attention.scale);
            sums.fill(0.0);
            let end = attention.visible(token(rows - 1));
            for position in (0..end).step_by(POSITIONS) {
                let (count, at) =
                    (POSITIONS.min(end - position), |operand: usize| position * positions.strides[operand]);
                let scores = &mut scores[..rows * count];
                scores.fill(0.0);
                let keys = [origins[KEYS] + at(KEYS), positions.strides[KEYS], 1];
                multiply(queries, required(inputs, KEYS), scores, [rows, count, size], keys)?;
                for (row, (scores, sums)) in scores.chunks_mut(count).zip(sums.chunks_mut(value_size)).enumerate() {
                    if let Some(mask) = &inputs[MASK] {
                        let mask = mask.line(start(MASK, row) + at(MASK), positions.strides[MASK], &mut spare[..count]);
                        axpy(scores, 1.0, mask);
                        scores
                            .iter_mut()
                            .zip(mask)
                            .filter(|(_, mask)| **mask == f32::NEG_INFINITY)
                            .for_each(|(score, mask)| *score = *mask);
                    }
                    scores[attention.visible(token(row)).saturating_sub(position).min(count)..].fill(f32::NEG_INFINITY);
                    let (earlier_peak, earlier_total) = running[row];
                    let (peak, total) = exponentiate(scores, earlier_peak);
                    let fade = lanes(decay(splat(peak - earlier_peak)))[0];
                    scale(sums, fade);
                    running[row] = (peak, earlier_total * f64::from(fade) + total);
                }
                let values = [origins[VALUES] + at(VALUES), 1, positions.strides[VALUES]];
                multiply(scores, required(inputs, VALUES), sums, [rows, value_size, count], values)?;
            }
            for (row, sums) in sums.chunks_mut(value_size).take(rows).enumerate() {
                divide(sums, running[row].1);
                result[start(RESULT, row)..][..value_size].copy_from_slice(sums);
            }
        }
    }
    Ok(())
}
