//! The largest values of each row. The tensor is cut into pieces that fit the backend, and the winners of a row
//! that spans several meet on the host.

mod gpu;
pub mod ranking;

use super::operation::{Operands, Operation, required};
use super::rows::{Piece, Rows};
use crate::core::error::{Result, error};
use crate::core::memory::{LINE, Reader, Writer};
use crate::core::shape::Shape;
use crate::kernel::dispatch::Plan;
use crate::kernel::profile::{Limits, Profile};
use ranking::{PADDING, Ranking, key_of};

/// An entry is a key and an index.
pub const ENTRY_WORDS: usize = 2;
/// An optional input with a value for each column. Where that is 0, the entry is padding.
const FILTER: usize = 1;

/// Leaves `k` entries for each row of a piece, best first. Their indices count from the piece's first column.
#[derive(Clone, Debug)]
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
        let mut limit = Rows::piece_limit(limits, gpu::passes(rows.length, k));
        loop {
            let mut pieces = Vec::new();
            for Piece { rows: own, cols } in rows.pieces(limit) {
                let cols = cols.start.max(skipped)..cols.end;
                if !cols.is_empty() {
                    pieces.push(Self { rows, k: k.min(cols.len()), piece: Piece { rows: own, cols } });
                }
            }
            if limit == 1 || pieces.iter().all(|piece| gpu::most_bytes(piece) <= limits.scratch_bytes() as u64) {
                return pieces;
            }
            limit /= 2;
        }
    }

    /// Of the result.
    pub fn words(&self) -> usize {
        self.piece.rows.len() * self.k * ENTRY_WORDS
    }
}

impl Operation for TopK {
    fn plan(&self, operands: &Operands, _: &Profile) -> Plan {
        gpu::plan(self, operands)
    }

    fn compute(&self, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        let (input, Piece { rows, cols }) = (required(inputs, 0), self.piece.clone());
        let (mut ranking, mut spare) = (Ranking::new(self.k)?, [0.0; LINE]);
        let (filter, mut spare_filter) = (inputs.get(FILTER).and_then(Option::as_ref), [1.0; LINE]);
        let entries = bytemuck::cast_slice_mut(&mut output.floats()[..self.words()]);
        for (row, entries) in rows.zip(entries.chunks_mut(self.k)) {
            for col in (0..cols.len()).step_by(LINE) {
                let start = row * self.rows.length + cols.start + col;
                let line = input.line(start, 1, &mut spare[..LINE.min(cols.len() - col)]);
                let allowed = &mut spare_filter[..line.len()];
                let allowed = match filter {
                    Some(filter) => filter.line(cols.start + col, 1, allowed),
                    None => allowed,
                };
                for ((&value, &allowed), index) in line.iter().zip(allowed).zip(col as u32..) {
                    ranking.offer(if allowed == 0.0 { PADDING } else { [key_of(value), index] });
                }
            }
            ranking.take_worst(entries);
        }
        Ok(())
    }
}
