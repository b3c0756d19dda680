//! Takes the table a few rows at a time, which stay in the L1 cache while every query meets them.

use super::{QUERIES, Scores, TABLE};
use crate::search::Metric;
use tilemul_arithmetic::job::{Kind, Words};
use tilemul_arithmetic::parts::{CpuParts, Kernel, LEAST_INTENSITY, MAX_OUTPUTS, Sharing, Threads, fits_a_job};
use tilemul_arithmetic::product::cpu::partition::dealt;
use tilemul_core::dtype::Dtype;
use tilemul_core::error::Result;
use tilemul_core::layout::{Layout, OUTPUT};
use tilemul_core::memory::{Reader, Writer, required, zeroed};
use tilemul_core::partition::{CPU_PART_WORK, Part, Partition};
use tilemul_core::simd::integers::{self, Widened, differing_bits};
use tilemul_core::simd::{dot_and_squares, squared_distance};

/// A row of floats is decoded whole.
pub const MOST_FLOATS: usize = 1 << 14;
const GROUP_BYTES: usize = 8 << 10;
/// These are what a byte of the table and a score cost, in multiply-adds.
const BYTE_COST: u64 = 1;
const SCORE_COST: u64 = 48;
/// With a cheaper row, a worker's tile would take less time than its job's trip.
const LEAST_KEPT_ROW_COST: u64 = 512;
/// A sum of squares outside this range may have lost terms, or have overflowed.
const SAFE_SQUARES: std::ops::Range<f32> = 1.0 / (1u128 << 80) as f32..f32::INFINITY;

pub fn cost(scores: &Scores, part: &Layout) -> u64 {
    let [queries, rows, size] = part.sizes().map(|size| size as u64);
    let row_bytes = scores.row_bytes() as u64;
    rows * (row_bytes * BYTE_COST + queries * (row_bytes.min(2 * size) + SCORE_COST))
}

pub fn parts(scores: &Scores, threads: Threads) -> CpuParts<'_> {
    let whole = &scores.layout;
    let [_, rows, size] = whole.sizes();
    let total = cost(scores, whole);
    let may_keep = threads.may_keep && size <= MOST_FLOATS && total >= LEAST_KEPT_ROW_COST * rows as u64;
    let (grid, sharing) = may_keep.then(|| dealt(whole, total, threads)).flatten().unwrap_or_else(|| {
        let bytes = |part: &Layout| (part.sizes()[0] + part.sizes()[1]) as u64 * scores.row_bytes() as u64;
        let pays =
            |part: &Layout| cost(scores, part) >= LEAST_INTENSITY * (bytes(part) / 2 + part.outputs() as u64) * 2;
        let is_shared = threads.useful(total) > 1 && pays(whole);
        let most = (CPU_PART_WORK / 2).min(if is_shared { threads.share(total) } else { total });
        let fits = |part: &Layout| {
            cost(scores, part) <= most && part.outputs() <= MAX_OUTPUTS && (!is_shared || fits_a_job(part))
        };
        let side = (GROUP_BYTES * 8 / scores.row_bytes().max(size / 2)).clamp(1, 128);
        let grid = Partition::grown(whole.clone(), &[side, side, size], &fits);
        let sharing = if is_shared && fits_a_job(grid.largest()) { Sharing::Copies } else { Sharing::None };
        (grid, sharing)
    });
    CpuParts {
        grid,
        kernel: Box::new(ScoresKernel { metric: scores.metric, are_integers: scores.integers.is_some() }),
        sharing,
    }
}

pub struct ScoresKernel {
    metric: Metric,
    are_integers: bool,
}

impl ScoresKernel {
    pub fn read(words: &mut Words) -> Self {
        Self { metric: [Metric::Dot, Metric::Cosine, Metric::L2][words.size()], are_integers: words.flag() }
    }

    fn of_signs(&self, query: &[u8], rows: &[u8], scores: &mut [f32]) {
        let size = 8.0 * query.len() as f32;
        differing_bits(query, rows, scores);
        match self.metric {
            Metric::Dot => scores.iter_mut().for_each(|score| *score = size - 2.0 * *score),
            Metric::Cosine => scores.iter_mut().for_each(|score| *score = (size - 2.0 * *score) / size),
            Metric::L2 => scores.iter_mut().for_each(|score| *score = -2.0 * score.sqrt()),
        }
    }

    fn of_bytes(&self, (query, squares): &(Widened, i64), rows: &[u8], length: usize, scores: &mut [f32]) {
        for (score, row) in scores.iter_mut().zip(rows.chunks(length)) {
            *score = match self.metric {
                Metric::Dot => integers::dot(query, row) as f32,
                Metric::Cosine => {
                    let [dot, own] = integers::dot_and_squares(query, row);
                    (dot as f64 / (own as f64 * *squares as f64).sqrt().max(1.0)) as f32
                }
                Metric::L2 => -(integers::squared_distance(query, row) as f64).sqrt() as f32,
            };
        }
    }

    fn of_floats(&self, query: &[f32], rows: &[f32], scores: &mut [f32]) {
        for (score, row) in scores.iter_mut().zip(rows.chunks(query.len())) {
            let in_f64 = |term: fn(f64, f64) -> f64| -> f64 {
                query.iter().zip(row).map(|(&own, &other)| term(own.into(), other.into())).sum()
            };
            *score = if self.metric == Metric::L2 {
                match squared_distance(query, row) {
                    squares if SAFE_SQUARES.contains(&squares) => -squares.sqrt(),
                    _ => -in_f64(|own, other| (own - other) * (own - other)).sqrt() as f32,
                }
            } else {
                match dot_and_squares(query, row) {
                    [dot, squares] if SAFE_SQUARES.contains(&squares) => dot / squares.sqrt(),
                    // A row of zeros has the cosine 0.
                    _ => {
                        (in_f64(|own, other| own * other) / in_f64(|_, other| other * other).sqrt().max(1e-300)) as f32
                    }
                }
            };
        }
    }
}

impl Kernel for ScoresKernel {
    fn compute(&mut self, part: &Part, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        let layout = &part.layout;
        let [count, rows, size] = layout.sizes();
        let [queries, table] = [QUERIES, TABLE].map(|input| required(inputs, input));
        let length = if self.are_integers { table.format().storage_bytes(size) } else { size };
        let group = (GROUP_BYTES / if self.are_integers { length } else { 4 * length }).max(1);
        let mut floats = zeroed(if self.are_integers { 0 } else { (count + group) * size })?;
        let (decoded, spare) = floats.split_at_mut(if self.are_integers { 0 } else { count * size });
        queries.copy(layout.offset(QUERIES), 1, decoded);
        let bytes = queries.blocks(layout.offset(QUERIES), count * size)[0];
        let mut widened = Vec::new();
        if self.are_integers && table.dtype() == Dtype::I8 {
            for query in bytes.chunks(length) {
                let own = Widened::of(query)?;
                let squares = integers::dot(&own, query);
                widened.push((own, squares));
            }
        }

        let stride = layout.mnk()[0].strides[OUTPUT];
        let results = &mut output.floats()[layout.offset(OUTPUT)..];
        for first in (0..rows).step_by(group) {
            let height = group.min(rows - first);
            let start = layout.offset(TABLE) + first * size;
            let stored = table.blocks(start, height * size)[0];
            let values = if self.are_integers { &[] } else { table.line(start, 1, &mut spare[..height * size]) };
            for query in 0..count {
                let own = query * length..(query + 1) * length;
                let scores = &mut results[query * stride + first..][..height];
                match widened.get(query) {
                    Some(query) => self.of_bytes(query, stored, length, scores),
                    None if self.are_integers => self.of_signs(&bytes[own], stored, scores),
                    None => self.of_floats(&decoded[own], values, scores),
                }
            }
        }
        Ok(())
    }

    fn describe(&self, words: &mut Vec<u32>) {
        words.extend([Kind::Scores as u32, self.metric as u32, self.are_integers.into()]);
    }
}
