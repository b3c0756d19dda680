//! Softmax, normalize and top-k, along the last axis.

use super::memory::{LINE, Source};
use crate::plan::rows::Rows;
use crate::problem::RowOp;
use crate::ranking::{Ranking, Winners, key_of};

/// Turns a row into its result, in place. Sums are in f64, where no square of an f32 leaves the range.
pub fn transform(op: RowOp, row: &mut [f32]) {
    let total = match op {
        RowOp::Normalize => row.iter().map(|&x| f64::from(x) * f64::from(x)).sum::<f64>().sqrt(),
        RowOp::Softmax => {
            let peak = row.iter().fold(f32::MIN, |peak, &x| if x > peak { x } else { peak });
            row.iter_mut().for_each(|x| *x = libm::expf(*x - peak));
            row.iter().map(|&x| f64::from(x)).sum()
        }
    };
    let scale = if total == 0.0 { 0.0 } else { 1.0 / total };
    row.iter_mut().for_each(|x| *x = (f64::from(*x) * scale) as f32);
}

pub fn topk(rows: &Rows, source: Source, row: usize, ranking: &mut Ranking, winners: &mut Winners) {
    let mut spare = [0.0; LINE];
    for col in (0..rows.length).step_by(LINE) {
        let line =
            source.line(rows.source.offset + row * rows.length + col, 1, &mut spare[..LINE.min(rows.length - col)]);
        line.iter().zip(col as u32..).for_each(|(&value, index)| ranking.offer(key_of(value), index));
    }
    ranking.finish_row(winners);
}
