//! Packs part of an operand into the panels that the tiled kernels read.

use tilemul_core::memory::Reader;
use tilemul_core::simd::{Quad, load, store, transpose};

/// Gives the room for each panel. Panels a power of two apart would fight over one cache set while they are packed.
pub fn panel_steps(depth: usize) -> usize {
    depth.next_multiple_of(4) + 2
}

/// Part of an operand: `lines` along its outer axis by `depth` along k.
pub struct Patch<'a> {
    pub source: &'a Reader<'a>,
    pub start: usize,
    pub line_stride: usize,
    pub depth_stride: usize,
    pub lines: usize,
    pub depth: usize,
}

impl Patch<'_> {
    /// Writes [panel][k][`width` quads], each quad holding `per_quad` lines. The lanes left over hold junk,
    /// whose sums are dropped.
    pub fn pack(&self, width: usize, per_quad: usize, panels: &mut [Quad], spare: &mut [f32]) {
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
