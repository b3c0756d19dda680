//! A row is offered to a ranking, which is then emptied into the result. A long row takes several parts for each.

use super::ranking::{Entry, PADDING, Ranking, key_of};
use super::{FILTER, TopK};
use std::ops::Range;
use tilemul_arithmetic::parts::{CpuParts, PART_ELEMENTS};
use tilemul_core::layout::{Axis, Layout};
use tilemul_core::memory::{LINE, Reader, required};
use tilemul_core::partition::Partition;
use tilemul_core::simd::{lanes, less, load, or, splat};

/// Any value may enter the ranking, which takes many times as long as moving it.
const MOST_VALUES: usize = PART_ELEMENTS / 16;

/// Soon few values are among the best so far, and this many are passed over at a time.
const GLANCE: usize = 64;

fn has_any_over(values: &[f32], bar: f32) -> bool {
    let (quads, rest) = values.as_chunks();
    let found = quads.iter().fold(splat(0.0), |found, quad| or(found, less(splat(bar), load(quad))));
    bytemuck::cast::<_, u128>(lanes(found)) != 0 || rest.iter().any(|&value| value > bar)
}

/// The row and the columns count from the piece's first.
fn offer(topk: &TopK, inputs: &[Option<Reader>], row: usize, cols: Range<usize>, ranking: &mut Ranking) {
    let (row, filter) = (topk.piece.rows.start + row, inputs.get(FILTER).and_then(Option::as_ref));
    let (mut spare, mut spare_filter) = ([0.0; LINE], [1.0; LINE]);
    for col in cols.clone().step_by(LINE) {
        let (start, count) = (topk.piece.cols.start + col, LINE.min(cols.end - col));
        let line = required(inputs, 0).line(row * topk.rows.length + start, 1, &mut spare[..count]);
        let allowed = &mut spare_filter[..count];
        let allowed = match filter {
            Some(filter) => filter.line(start, 1, allowed),
            None => allowed,
        };
        for (values, first) in line.chunks(GLANCE).zip((0..).step_by(GLANCE)) {
            if ranking.bar().is_some_and(|bar| !has_any_over(values, bar)) {
                continue;
            }
            for ((&value, &allowed), index) in values.iter().zip(&allowed[first..]).zip((col + first) as u32..) {
                ranking.offer(if allowed == 0.0 { PADDING } else { [key_of(value), index] });
            }
        }
    }
}

/// m is the rows, n the two steps, and k the columns.
pub fn parts(topk: &TopK) -> CpuParts<'_> {
    let (length, k) = (topk.piece.cols.len(), topk.k);
    let axes = [topk.piece.rows.len(), 2, length].map(|size| Axis { size, ..Axis::UNIT });
    let fits = |part: &Layout| part.sizes()[2] == length && part.sizes()[0] * length <= MOST_VALUES;
    let (grid, mut held) = (Partition::grown(Layout::new(axes.into(), &[]), &[MOST_VALUES], &fits), None);
    CpuParts::unshared(grid, move |part, inputs, output| {
        let ([rows, steps, cols], [first_row, first_step, col]) = (part.layout.sizes(), part.corner);
        let earlier = held.take();
        let ranking = held.insert(earlier.map_or_else(|| Ranking::new(k), Ok)?);
        let entries: &mut [Entry] = bytemuck::cast_slice_mut(&mut output.floats()[..topk.words()]);
        for (row, entries) in entries.chunks_mut(k).enumerate().skip(first_row).take(rows) {
            if first_step == 0 {
                offer(topk, inputs, row, col..col + cols, ranking);
            }
            if first_step + steps == 2 {
                ranking.take_worst(&mut entries[k.saturating_sub(col + cols)..k.saturating_sub(col)]);
            }
        }
        Ok(())
    })
}
