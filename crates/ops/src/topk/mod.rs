//! The largest values of each row. The tensor is cut into pieces that fit the backend, and the winners of a row
//! that spans several meet on the host.

mod cpu;
mod gpu;
pub mod ranking;

use crate::operation::{KnownAnswer, Operands, Operation};
use crate::rows::{Piece, Rows};
use std::rc::Rc;
use tilemul_arithmetic::parts::{CpuParts, Threads};
use tilemul_core::error::{Result, error};
use tilemul_core::layout::OUTPUT;
use tilemul_core::shape::Shape;
use tilemul_kernel::dispatch::Plan;
use tilemul_kernel::profile::{Limits, Profile};

/// An entry is a key and an index.
pub const ENTRY_WORDS: usize = 2;
/// This is an optional input with a value for each column. Where that is 0, the entry is padding.
const FILTER: usize = 1;

/// Keeping a word of the result in order takes as long as this many multiply-adds.
const RANKING_COST: u64 = 1024;

/// This leaves `k` entries for each row of a piece, best first. Their indices count from the piece's first column.
#[derive(Clone, Debug, Hash)]
pub struct TopK {
    pub rows: Rows,
    pub piece: Piece,
    pub k: usize,
}

impl TopK {
    pub fn pieces(shape: &Shape, k: u64, limits: &Limits) -> Result<Vec<Self>> {
        let rows = Rows::of("topk", shape)?;
        if k > rows.length as u64 {
            return Err(error!(InvalidArgument, "topk: k must be at most the row length {}, but is {k}", rows.length));
        }
        Ok(Self::cut(rows, 0, k as usize, limits))
    }

    /// Leaves out the first `skipped` columns.
    pub fn cut(rows: Rows, skipped: usize, k: usize, limits: &Limits) -> Vec<Self> {
        if k == 0 {
            return Vec::new();
        }
        // Each piece ranks k entries of its own, so a row stays whole where it can.
        let keeps_rows = limits.streams_rows && k <= limits.scratch_bytes() / (4 * ENTRY_WORDS);
        let mut limit = Rows::piece_limit(limits, gpu::passes(rows.length, k));
        if keeps_rows {
            limit = limit.max(rows.length);
        }
        loop {
            let mut pieces = Vec::new();
            for Piece { rows: own, cols } in rows.pieces(limit) {
                let cols = cols.start.max(skipped)..cols.end;
                if !cols.is_empty() {
                    pieces.push(Self { rows, k: k.min(cols.len()), piece: Piece { rows: own, cols } });
                }
            }
            let fits = |piece: &Self| gpu::most_bytes(piece) <= limits.scratch_bytes() as u64;
            if keeps_rows || limit == 1 || pieces.iter().all(fits) {
                return pieces;
            }
            limit /= 2;
        }
    }

    /// Counts the words of the result.
    pub fn words(&self) -> usize {
        self.piece.rows.len() * self.k * ENTRY_WORDS
    }
}

impl Operation for TopK {
    fn plan(&self, operands: &Operands, _: &Profile) -> Plan {
        gpu::plan(self, operands)
    }

    fn known_answers(&self, operands: &Operands, gpu: &Profile) -> Vec<KnownAnswer> {
        // These have several lists to select or to sort, and then to merge. The last is for a device with small limits.
        let own = (self.piece.cols.len().min(2100), self.k.min(40));
        let cases = [(2100, 5), (1100, 40), own].map(|(length, k)| {
            let topk = Self::cut(Rows { count: 2, length }, 0, k, &gpu.limits).swap_remove(0);
            let count = |operand| if operand == OUTPUT { topk.words() } else { 2 * length };
            let operands = operands.resized(&|operand, _| [0, count(operand)]);
            let mut check = KnownAnswer { tolerance: 0.0, ..KnownAnswer::new("topk", Rc::new(topk), operands, gpu) };
            check.samples[0].is_fine = true;
            check
        });
        cases.into()
    }

    fn cost(&self) -> u64 {
        self.piece.work(1) + self.words() as u64 * RANKING_COST
    }

    fn cpu_parts(&self, _: Threads) -> CpuParts<'_> {
        cpu::parts(self)
    }
}
