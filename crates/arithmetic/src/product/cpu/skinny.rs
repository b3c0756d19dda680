//! Products of some rows with a large operand that runs along k, as in x · Wᵀ. Packing the large one would take as
//! long as a dozen rows do, so it is read where it lies, four lines at a time, and only the rows are packed.
//!
//! Each sum has the terms and the order that it has in `gemm.rs`, so either may compute any part.

use super::gemm::{IS_WIDE, KC};
use super::pack::{Patch, panel_steps};
use crate::product::{A, B, C, with_few_rows};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use tilemul_core::error::Result;
use tilemul_core::layout::Layout;
use tilemul_core::memory::{LINE, Reader, zeroed};
use tilemul_core::simd::{F32x4, Quad, add, load, multiply_add, splat, store, transpose};

/// A tile of sums has this many lines of the large operand, by this many rows.
const LINES: usize = 4;
const ROWS: usize = 8;
const MOST_ROWS: usize = 128;
/// This many packed values stay in the L2 cache.
const PACKED: usize = 2 * KC * MOST_ROWS;

pub fn suits(layout: &Layout) -> bool {
    let [m, n, k] = layout.mnk();
    let (large, rows) = if n.size < m.size { (A, n.size) } else { (B, m.size) };
    k.strides[large] == 1 && rows <= MOST_ROWS
}

/// These are the sums of each line with the rows.
type Sums = [[F32x4; 2]; LINES];
/// This holds the rows' values at one place along k.
type Step = [Quad; 2];
type Lines<'a> = [&'a [Quad]; 2 * LINES];
type Multiply = for<'a> fn(&Lines, Range<usize>, &'a [Step], &mut Target) -> &'a [Step];

#[inline(always)]
fn no_sums() -> Sums {
    let zero = splat(0.0);
    [[zero, zero], [zero, zero], [zero, zero], [zero, zero]]
}

#[inline(always)]
fn step(sums: &mut Sums, lines: [&f32; LINES], rows: &Step) {
    let rows = [load(&rows[0]), load(&rows[1])];
    let mut line = |index: usize| {
        let (value, [low, high]) = (splat(*lines[index]), sums[index]);
        sums[index] = [multiply_add(value, rows[0], low), multiply_add(value, rows[1], high)];
    };
    line(0);
    line(1);
    line(2);
    line(3);
}

/// The results of some lines. One of the strides is 1.
struct Target<'a> {
    values: &'a mut [f32],
    row_stride: usize,
    line_stride: usize,
    rows: usize,
    lines: usize,
}

impl Target<'_> {
    #[inline(always)]
    fn add(&mut self, row: usize, line: usize, [[a, e], [b, f], [c, g], [d, h]]: Sums) {
        let start = row * self.row_stride + line * self.line_stride;
        if self.rows < row + ROWS || self.lines < line + LINES {
            self.add_edge(row, line, &[[a, e], [b, f], [c, g], [d, h]]);
        } else if self.line_stride == 1 {
            self.add_quads(start, self.row_stride, transpose([a, b, c, d]));
            self.add_quads(start + 4 * self.row_stride, self.row_stride, transpose([e, f, g, h]));
        } else {
            self.add_quads(start, self.line_stride, [a, b, c, d]);
            self.add_quads(start + 4, self.line_stride, [e, f, g, h]);
        }
    }

    #[inline(always)]
    fn add_quads(&mut self, start: usize, stride: usize, [a, b, c, d]: [F32x4; 4]) {
        self.add_quad(start, a);
        self.add_quad(start + stride, b);
        self.add_quad(start + 2 * stride, c);
        self.add_quad(start + 3 * stride, d);
    }

    #[inline(always)]
    fn add_quad(&mut self, start: usize, sums: F32x4) {
        let quad = &mut self.values[start..start + 4].as_chunks_mut().0[0];
        store(quad, add(load(quad), sums));
    }

    #[inline(never)]
    fn add_edge(&mut self, first_row: usize, first_line: usize, sums: &Sums) {
        for (line, sums) in (first_line..self.lines).zip(sums) {
            for (row, sum) in (first_row..self.rows).zip(bytemuck::cast_slice::<_, f32>(sums)) {
                self.values[line * self.line_stride + row * self.row_stride] += sum;
            }
        }
    }
}

/// The lines go on to the end of a quad. Gives the panels that follow those of this stretch.
#[inline(never)]
fn multiply<'a>(lines: &Lines, stretch: Range<usize>, mut panels: &'a [Step], target: &mut Target) -> &'a [Step] {
    let quads = |line: usize| &lines[line][stretch.start / 4..stretch.end.div_ceil(4)];
    let ([a, b, c, d], steps) = ([quads(0), quads(1), quads(2), quads(3)], panel_steps(stretch.len()));
    for panel in 0..target.rows.div_ceil(ROWS) {
        let (mut sums, mut depth) = (no_sums(), stretch.len());
        for ((((a, b), c), d), rows) in a.iter().zip(b).zip(c).zip(d).zip(panels.as_chunks::<4>().0) {
            // Without a branch between two steps, V8 would start the loads of both at once, and spill.
            step(&mut sums, [&a[0], &b[0], &c[0], &d[0]], &rows[0]);
            if depth == 1 {
                break;
            }
            step(&mut sums, [&a[1], &b[1], &c[1], &d[1]], &rows[1]);
            if depth == 2 {
                break;
            }
            step(&mut sums, [&a[2], &b[2], &c[2], &d[2]], &rows[2]);
            if depth == 3 {
                break;
            }
            step(&mut sums, [&a[3], &b[3], &c[3], &d[3]], &rows[3]);
            depth -= 4;
        }
        target.add(panel * ROWS, 0, sums);
        panels = &panels[steps..];
    }
    panels
}

/// This is `multiply` for twice the lines.
#[inline(never)]
fn multiply_wide<'a>(lines: &Lines, stretch: Range<usize>, mut panels: &'a [Step], target: &mut Target) -> &'a [Step] {
    let [a, b, c, d, e, f, g, h] = lines.map(|line| &line.as_flattened()[stretch.clone()]);
    for panel in 0..target.rows.div_ceil(ROWS) {
        let (mut upper, mut lower) = (no_sums(), no_sums());
        let lines = a.iter().zip(b).zip(c).zip(d).zip(e).zip(f).zip(g).zip(h);
        for ((((((((a, b), c), d), e), f), g), h), rows) in lines.zip(panels) {
            step(&mut upper, [a, b, c, d], rows);
            step(&mut lower, [e, f, g, h], rows);
        }
        target.add(panel * ROWS, 0, upper);
        target.add(panel * ROWS, LINES, lower);
        panels = &panels[panel_steps(stretch.len())..];
    }
    panels
}

/// Gives `depth` elements, and junk up to the end of their last quad.
fn whole_quads<'a>(source: &'a Reader, start: usize, depth: usize, spare: &'a mut [f32]) -> &'a [Quad] {
    if depth.is_multiple_of(4) {
        return source.line(start, 1, &mut spare[..depth]).as_chunks().0;
    }
    source.copy(start, 1, &mut spare[..depth]);
    spare.as_chunks().0
}

/// Adds to c.
pub fn accumulate(layout: &Layout, a: &Reader, b: &Reader, c: &mut [f32]) -> Result {
    let (layout, is_transposed) = with_few_rows(layout);
    let ((few, large), [m, n, k]) = (if is_transposed { (b, a) } else { (a, b) }, layout.mnk());
    let (width, multiply): (_, Multiply) =
        if IS_WIDE.load(Relaxed) { (2 * LINES, multiply_wide) } else { (LINES, multiply) };
    let panels = m.size.div_ceil(ROWS);
    let most_depth = (PACKED / (panels * ROWS) / KC * KC).min(LINE).min(k.size.max(1).next_multiple_of(4));
    // Each stretch of `KC` has its own panels, in this many steps.
    let room = panels * panel_steps(most_depth.min(KC));
    let mut packed: Vec<Step> = zeroed(most_depth.div_ceil(KC) * room)?;
    let mut spare: Vec<f32> = zeroed((width * most_depth).max(MOST_ROWS))?;

    for batch in 0..layout.batches() {
        let origins = layout.origins(batch);
        for first in (0..k.size).step_by(most_depth) {
            let depth = most_depth.min(k.size - first);
            let stretches = || (0..depth.div_ceil(KC)).map(|index| index * KC..depth.min((index + 1) * KC));
            for (stretch, packed) in stretches().zip(packed.chunks_mut(room)) {
                let (line_stride, depth_stride, depth) = (m.strides[A], k.strides[A], stretch.len());
                let start = origins[A] + (first + stretch.start) * depth_stride;
                let patch = Patch { source: few, start, line_stride, depth_stride, lines: m.size, depth };
                patch.pack(2, 4, packed.as_flattened_mut(), &mut spare);
            }
            for first_line in (0..n.size).step_by(width) {
                let (mut lines, mut rest, mut spare): (Lines, _, _) = (Default::default(), &packed[..], &mut spare[..]);
                for (index, line) in lines[..width].iter_mut().enumerate() {
                    let start = origins[B] + (first_line + index).min(n.size - 1) * n.strides[B] + first;
                    let own;
                    (own, spare) = spare.split_at_mut(most_depth);
                    *line = whole_quads(large, start, depth, own);
                }
                let mut target = Target {
                    values: &mut c[origins[C] + first_line * n.strides[C]..],
                    row_stride: m.strides[C],
                    line_stride: n.strides[C],
                    rows: m.size,
                    lines: n.size - first_line,
                };
                stretches().for_each(|stretch| rest = multiply(&lines, stretch, rest, &mut target));
            }
        }
    }
    Ok(())
}
