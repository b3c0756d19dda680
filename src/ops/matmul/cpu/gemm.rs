//! The general product: operands are packed into panels that fit the caches, and 3 × 12 sums stay in registers.
//!
//! Nine quads of sums, three of b and three of a are all the SIMD registers that V8 has on x86-64. Larger
//! tiles spill and run at half the speed, which is why this is not the crate matrixmultiply, with its 8 × 8.

use crate::core::error::Result;
use crate::core::layout::Layout;
use crate::core::memory::{Reader, zeroed};
use crate::core::simd::{F32x4, Quad, add, load, multiply_add, splat, store, transpose};
use crate::ops::matmul::product::{A, B, C};

const ROWS: usize = 3;
const COL_QUADS: usize = 3;
const COLS: usize = 4 * COL_QUADS;
/// A panel of b stays in L1, and a block of each operand in L2.
const BLOCK_K: usize = 256;
const BLOCK_M: usize = 22 * ROWS;
const BLOCK_N: usize = 44 * COLS;

/// Room for each panel. Panels a power of two apart would fight over one cache set while they are packed.
fn panel_steps(depth: usize) -> usize {
    depth + 2
}

/// Part of an operand: `lines` along its outer axis by `depth` along k.
struct Patch<'a> {
    source: &'a Reader<'a>,
    start: usize,
    line_stride: usize,
    depth_stride: usize,
    lines: usize,
    depth: usize,
}

impl Patch<'_> {
    /// Writes [panel][k][`width` quads], each quad holding `per_quad` lines. The lanes left over hold junk,
    /// whose sums are dropped.
    fn pack(&self, width: usize, per_quad: usize, panels: &mut [Quad], spare: &mut [f32]) {
        if self.line_stride == 1 {
            for step in 0..self.depth {
                let mut rest = self.source.line(self.start + step * self.depth_stride, 1, &mut spare[..self.lines]);
                let (mut at, mut in_panel) = (step * width, 0);
                while !rest.is_empty() {
                    match rest.first_chunk() {
                        Some(quad) => store(&mut panels[at + in_panel], load(quad)),
                        None => panels[at + in_panel][..rest.len()].copy_from_slice(rest),
                    }
                    rest = rest.get(per_quad..).unwrap_or_default();
                    in_panel += 1;
                    if in_panel == width {
                        (at, in_panel) = (at + panel_steps(self.depth) * width, 0);
                    }
                }
            }
            return;
        }
        for quad in 0..self.lines.div_ceil(per_quad) {
            let mut lines: [&[f32]; 4] = [&[]; 4];
            for (index, spare) in spare.chunks_mut(self.depth).take(4).enumerate() {
                let line = (quad * per_quad + index).min(self.lines - 1);
                lines[index] = self.source.line(self.start + line * self.line_stride, self.depth_stride, spare);
            }
            interleave(lines, width, &mut panels[quad / width * panel_steps(self.depth) * width + quad % width..]);
        }
    }
}

/// Writes one element of each line to every `width`-th quad.
fn interleave([a, b, c, d]: [&[f32]; 4], width: usize, out: &mut [Quad]) {
    let mut at = 0;
    for (((a, b), c), d) in a.as_chunks().0.iter().zip(b.as_chunks().0).zip(c.as_chunks().0).zip(d.as_chunks().0) {
        let steps = transpose([load(a), load(b), load(c), load(d)]);
        store(&mut out[at], steps[0]);
        store(&mut out[at + width], steps[1]);
        store(&mut out[at + 2 * width], steps[2]);
        store(&mut out[at + 3 * width], steps[3]);
        at += 4 * width;
    }
    for step in a.len() / 4 * 4..a.len() {
        out[step * width] = [a[step], b[step], c[step], d[step]];
    }
}

/// Adds the product of two panels to the first `rows` × `cols` of `c`.
// A function of its own tiers up after a few calls; wasm has no on-stack replacement.
#[inline(never)]
fn multiply_panels(a: &[Quad], b: &[[Quad; COL_QUADS]], c: &mut [f32], pitch: usize, rows: usize, cols: usize) {
    let mut sums = [[splat(0.0); COL_QUADS]; ROWS];
    for (a, b) in a.iter().zip(b) {
        let b = [load(&b[0]), load(&b[1]), load(&b[2])];
        let step = |sums: [F32x4; COL_QUADS], factor: f32| {
            let a = splat(factor);
            [multiply_add(a, b[0], sums[0]), multiply_add(a, b[1], sums[1]), multiply_add(a, b[2], sums[2])]
        };
        sums = [step(sums[0], a[0]), step(sums[1], a[1]), step(sums[2], a[2])];
    }
    for (row, sums) in sums.iter().enumerate().take(rows) {
        let (quads, rest) = c[row * pitch..row * pitch + cols].as_chunks_mut::<4>();
        for (quad, &sum) in quads.iter_mut().zip(sums) {
            store(quad, add(load(quad), sum));
        }
        if let Some(&sum) = sums.get(quads.len()) {
            rest.iter_mut().zip(bytemuck::cast::<F32x4, Quad>(sum)).for_each(|(value, sum)| *value += sum);
        }
    }
}

/// c += a · b
pub fn accumulate(layout: &Layout, a: &Reader, b: &Reader, c: &mut [f32]) -> Result {
    let [m, n, k] = layout.mnk();
    let most_depth = panel_steps(k.size.min(BLOCK_K));
    let mut packed_a: Vec<Quad> = zeroed(m.size.min(BLOCK_M).div_ceil(ROWS) * most_depth)?;
    let mut packed_b: Vec<Quad> = zeroed(n.size.min(BLOCK_N).div_ceil(COLS) * COL_QUADS * most_depth)?;
    let mut spare = [0.0; 4 * BLOCK_K];

    for batch in 0..layout.batches() {
        let origins = layout.origins(batch);
        for col in (0..n.size).step_by(BLOCK_N) {
            let cols = BLOCK_N.min(n.size - col);
            for first in (0..k.size).step_by(BLOCK_K) {
                let depth = BLOCK_K.min(k.size - first);
                let patch = |source, operand: usize, line_stride, line, lines| {
                    let start = origins[operand] + line * line_stride + first * k.strides[operand];
                    Patch { source, start, line_stride, depth_stride: k.strides[operand], lines, depth }
                };
                patch(b, B, n.strides[B], col, cols).pack(COL_QUADS, 4, &mut packed_b, &mut spare);
                for row in (0..m.size).step_by(BLOCK_M) {
                    let rows = BLOCK_M.min(m.size - row);
                    patch(a, A, m.strides[A], row, rows).pack(1, ROWS, &mut packed_a, &mut spare);
                    let corner = origins[C] + row * m.strides[C] + col;
                    multiply_blocks(
                        &packed_a,
                        packed_b.as_chunks().0,
                        &mut c[corner..],
                        m.strides[C],
                        [rows, cols, depth],
                    );
                }
            }
        }
    }
    Ok(())
}

#[inline(never)]
fn multiply_blocks(a: &[Quad], b: &[[Quad; COL_QUADS]], c: &mut [f32], pitch: usize, [rows, cols, depth]: [usize; 3]) {
    for (col, b) in (0..cols).step_by(COLS).zip(b.chunks(panel_steps(depth))) {
        for (row, a) in (0..rows).step_by(ROWS).zip(a.chunks(panel_steps(depth))) {
            multiply_panels(
                &a[..depth],
                b,
                &mut c[row * pitch + col..],
                pitch,
                ROWS.min(rows - row),
                COLS.min(cols - col),
            );
        }
    }
}
