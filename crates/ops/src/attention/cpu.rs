//! Two small products for each tile of scores, with a running softmax between them.

use super::{Attention, KEYS, MASK, QUERIES, RESULT, VALUES};
use crate::rows::cpu::reciprocal;
use crate::softmax::{exponentiate, peak};
use tilemul_arithmetic::job::{Kind, Words};
use tilemul_arithmetic::parts::{CpuParts, Kernel, MAX_ELEMENTS, MAX_OUTPUTS, Sharing, Threads, fits_a_job};
use tilemul_arithmetic::product::cpu::accumulate;
use tilemul_core::error::Result;
use tilemul_core::layout::{Axis, Layout, OPERANDS, per_operand};
use tilemul_core::memory::{LINE, Reader, Writer, required, zeroed};
use tilemul_core::partition::{CPU_PART_WORK, Part, Partition};
use tilemul_core::simd::doubles::rescale;
use tilemul_core::simd::{add, combine, decay, equal, lanes, scale, select, splat, sum};

/// A tile has at most this many rows and positions.
const ROWS: usize = 66;
const POSITIONS: usize = LINE / 2;
/// The softmax of a score takes as long as this many multiply-adds, and reading an element as this many.
const SCORE_COST: u64 = 32;
const READING_COST: u64 = 8;

/// Gives the leading axes and the key heads, then the five axes of [`Head`].
pub fn layout(attention: &Attention) -> Layout {
    let [_, group, tokens, positions] = attention.inner();
    let (size, value_size) = (Axis::new(attention.size, &[1, 1], 0), Axis::new(attention.value_size, &[0, 0, 1], 1));
    let outer = &attention.axes[..attention.axes.len() - 3];
    Layout::new([outer, &[size, value_size, group, tokens, positions]].concat(), &[true; MASK + 1])
}

/// The work of one key head.
struct Head {
    size: usize,
    value_size: usize,
    group: Axis,
    tokens: Axis,
    positions: Axis,
}

impl Head {
    /// Gives the axes outside the head too.
    fn of(layout: &Layout) -> (&[Axis], Self) {
        let (outer, &[size, value_size, group, tokens, positions]) =
            layout.axes.split_last_chunk().expect("the layout is an attention's");
        (outer, Self { size: size.size, value_size: value_size.size, group, tokens, positions })
    }

    fn rows(&self) -> usize {
        self.group.size * self.tokens.size
    }
}

fn count(axes: &[Axis]) -> usize {
    axes.iter().map(|axis| axis.size).product()
}

pub fn cost(layout: &Layout) -> u64 {
    let (outer, head) = Head::of(layout);
    let scores = (count(outer) * head.rows()) as u64 * head.positions.size as u64;
    scores * ((head.size + head.value_size) as u64 + SCORE_COST) + READING_COST * layout.total_elements()
}

pub fn parts(attention: &Attention, threads: Threads) -> CpuParts<'_> {
    let (whole, [_, group, tokens, positions]) = (layout(attention), attention.inner());
    let width = attention.size + attention.value_size;
    let rows = (MAX_OUTPUTS / width).clamp(1, ROWS);
    let tile = [group.size.min(rows), (rows / group.size).max(1), (MAX_ELEMENTS / 2 / width).clamp(1, POSITIONS)];
    let total = cost(&whole);
    let most = threads.share(total).min(CPU_PART_WORK);
    // Parts are whole tiles, so the bits do not depend on the cut. Only a long part is cut along the positions.
    let fits = |part: &Layout| {
        let is_one_tile = count(Head::of(part).0) * Head::of(part).1.rows() <= tile[0] * tile[1];
        cost(part) <= if is_one_tile { CPU_PART_WORK } else { most } && fits_a_job(part)
    };
    let grid = Partition::grown(whole, &[attention.size, attention.value_size, tile[0], tile[1], tile[2]], &fits);
    // A dense copy of heads of one value would have other strides, and so take another kernel.
    let sharing = match attention.size.min(attention.value_size) {
        1 => Sharing::None,
        _ => threads.sharing(&grid, total, cost(grid.largest())),
    };
    let first_end = if attention.causal { positions.size + 1 - tokens.size } else { positions.size };
    let kernel = AttentionKernel { scale: attention.scale.0, first_end, tile, running: Vec::new() };
    CpuParts { grid, kernel: Box::new(kernel), sharing }
}

pub struct AttentionKernel {
    scale: f32,
    /// The first token sees the positions before this, and each later token one more.
    first_end: usize,
    /// These are a tile's heads, tokens and positions.
    tile: [usize; 3],
    /// These are the peak and the total of each row of a part. Its sums wait in the result.
    running: Vec<[f64; 2]>,
}

/// Some rows of a head, with where each operand starts for them.
struct Tile<'a> {
    head: &'a Head,
    origins: [usize; OPERANDS],
    heads: usize,
    rows: usize,
    /// This is as in the kernel, but counts from the part's first position.
    first_end: isize,
}

impl Tile<'_> {
    fn start(&self, operand: usize, row: usize) -> usize {
        let Head { tokens, group, .. } = self.head;
        self.origins[operand] + row / self.heads * tokens.strides[operand] + row % self.heads * group.strides[operand]
    }

    fn visible(&self, row: usize) -> usize {
        (self.first_end + (row / self.heads) as isize).clamp(0, self.head.positions.size as isize) as usize
    }
}

/// c += a · b, where `a` and `c` are dense, and `b` starts at `start` and has these strides along n and k.
fn multiply(
    a: &[f32],
    b: &Reader,
    c: &mut [f32],
    [m, n, k]: [usize; 3],
    [start, along_n, along_k]: [usize; 3],
) -> Result {
    let axes = vec![Axis::new(m, &[k, 0], n), Axis::new(n, &[0, along_n], 1), Axis::new(k, &[1, along_k], 0)];
    accumulate(&Layout { axes, offsets: per_operand(&[Some(0), Some(start)], Some(0)) }, &Reader::of_floats(a), b, c)
}

/// Adds only the values that have weight, since 0 times a NaN or an infinity would be NaN.
fn add_weighted(
    weights: &[f32],
    values: &Reader,
    sums: &mut [f32],
    [mut start, along_n, along_k]: [usize; 3],
) -> Result {
    for run in weights.chunk_by(|one, next| (*one == 0.0) == (*next == 0.0)) {
        if run[0] != 0.0 {
            multiply(run, values, sums, [1, sums.len(), run.len()], [start, along_n, along_k])?;
        }
        start += run.len() * along_k;
    }
    Ok(())
}

/// A masked score is −∞ even if it was NaN.
fn apply_mask(scores: &mut [f32], mask: &[f32]) {
    combine(scores, mask, |score, mask| select(mask, add(score, mask), equal(mask, splat(f32::NEG_INFINITY))));
}

impl AttentionKernel {
    pub fn read(words: &mut Words) -> Self {
        Self {
            scale: words.float(),
            first_end: words.size(),
            tile: [(); 3].map(|()| words.size()),
            running: Vec::new(),
        }
    }

    /// Adds a tile's positions to `sums`. `done` counts the part's rows before it.
    fn attend(
        &mut self,
        tile: &Tile,
        done: usize,
        inputs: &[Option<Reader>],
        sums: &mut [f32],
        memory: &mut [f32],
    ) -> Result {
        let (Head { size, value_size, positions, .. }, rows) = (tile.head, tile.rows);
        let (queries, memory) = memory.split_at_mut(rows * size);
        let (earlier_sums, memory) = memory.split_at_mut(sums.len());
        let (spare, scores) = memory.split_at_mut(self.tile[2].min(positions.size));
        for (row, query) in queries.chunks_mut(*size).enumerate() {
            required(inputs, QUERIES).copy(tile.start(QUERIES, row), 1, query);
        }
        scale(queries, self.scale);
        let end = tile.visible(rows - 1);
        for position in (0..end).step_by(self.tile[2]) {
            let (count, at) =
                (self.tile[2].min(end - position), |operand: usize| position * positions.strides[operand]);
            let scores = &mut scores[..rows * count];
            bytemuck::fill_zeroes(scores);
            let keys = [tile.origins[KEYS] + at(KEYS), positions.strides[KEYS], 1];
            multiply(queries, required(inputs, KEYS), scores, [rows, count, *size], keys)?;
            for (row, (scores, sums)) in scores.chunks_mut(count).zip(sums.chunks_mut(*value_size)).enumerate() {
                if let Some(mask) = &inputs[MASK] {
                    let start = tile.start(MASK, row) + at(MASK);
                    apply_mask(scores, mask.line(start, positions.strides[MASK], &mut spare[..count]));
                }
                scores[tile.visible(row).saturating_sub(position).min(count)..].fill(f32::NEG_INFINITY);
                let [earlier_peak, earlier_total] = self.running[done + row];
                let peak = peak(scores, earlier_peak as f32);
                let fade = lanes(decay(splat(peak - earlier_peak as f32)))[0];
                if fade == 0.0 {
                    bytemuck::fill_zeroes(sums)
                } else {
                    scale(sums, fade)
                }
                self.running[done + row] = [peak.into(), earlier_total * f64::from(fade) + exponentiate(scores, peak)];
            }
            let values = [tile.origins[VALUES] + at(VALUES), 1, positions.strides[VALUES]];
            earlier_sums.copy_from_slice(sums);
            multiply(scores, required(inputs, VALUES), sums, [rows, *value_size, count], values)?;
            let lines = sums.chunks_mut(*value_size).zip(earlier_sums.chunks(*value_size)).zip(scores.chunks(count));
            for ((sums, earlier_sums), weights) in lines.filter(|((sums, _), _)| !sum(sums).is_finite()) {
                sums.copy_from_slice(earlier_sums);
                add_weighted(weights, required(inputs, VALUES), sums, values)?;
            }
        }
        Ok(())
    }
}

impl Kernel for AttentionKernel {
    fn compute(&mut self, part: &Part, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        let ((outer, head), result) = (Head::of(&part.layout), output.floats());
        let Head { size, value_size, group, tokens, positions } = head;
        let ([tile_heads, tile_tokens, tile_positions], [_, first_token, first_position]) = (self.tile, part.corner);
        if part.first {
            self.running = zeroed(count(outer) * head.rows())?;
            self.running.fill([f32::MIN.into(), 0.0]);
        }
        let most_rows = head.rows().min(tile_heads * tile_tokens);
        let mut memory: Vec<f32> =
            zeroed(most_rows * (size + 2 * value_size) + (most_rows + 1) * tile_positions.min(positions.size))?;
        let ((sums, memory), mut done) = (memory.split_at_mut(most_rows * value_size), 0);
        let steps = [(group, tile_heads), (tokens, tile_tokens)];
        for mut index in 0..count(outer) * group.size.div_ceil(tile_heads) * tokens.size.div_ceil(tile_tokens) {
            let mut origins = part.layout.offsets.map(|offset| offset.unwrap_or(0));
            let mut advance = |(axis, step): (Axis, usize)| {
                let start = index % axis.size.div_ceil(step) * step;
                index /= axis.size.div_ceil(step);
                origins.iter_mut().zip(axis.strides).for_each(|(origin, stride)| *origin += start * stride);
                (start, step.min(axis.size - start))
            };
            let [(_, heads), (token, own_tokens)] = steps.map(&mut advance);
            outer.iter().rev().for_each(|&axis| _ = advance((axis, 1)));
            let first_end = (self.first_end + first_token + token) as isize - first_position as isize;
            let tile = Tile { head: &head, origins, heads, rows: heads * own_tokens, first_end };

            let sums = &mut sums[..tile.rows * value_size];
            for (row, sums) in sums.chunks_mut(value_size).enumerate() {
                match part.first {
                    true => bytemuck::fill_zeroes(sums),
                    false => sums.copy_from_slice(&result[tile.start(RESULT, row)..][..value_size]),
                }
            }
            self.attend(&tile, done, inputs, sums, memory)?;
            for (row, sums) in sums.chunks_mut(value_size).enumerate() {
                if part.last {
                    rescale(sums, 0.0, reciprocal(self.running[done + row][1]));
                }
                result[tile.start(RESULT, row)..][..value_size].copy_from_slice(sums);
            }
            done += tile.rows;
        }
        Ok(())
    }

    fn describe(&self, words: &mut Vec<u32>) {
        words.extend([Kind::Attention as u32, self.scale.to_bits(), self.first_end as u32]);
        words.extend(self.tile.map(|size| size as u32));
    }
}
