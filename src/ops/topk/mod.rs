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
use ranking::{Ranking, key_of};

/// An entry is a key and an index.
pub const ENTRY_WORDS: usize = 2;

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
        let k = k as usize;
        if k == 0 {
            return Ok(Vec::new());
        }
        let mut limit = Rows::piece_limit(limits, gpu::passes(rows.length, k));
        loop {
            let of = |piece: Piece| Self { rows, k: k.min(piece.cols.len()), piece };
            let pieces: Vec<Self> = rows.pieces(limit).into_iter().map(of).collect();
            if limit == 1 || pieces.iter().all(|piece| gpu::most_bytes(piece) <= limits.scratch_bytes() as u64) {
                return Ok(pieces);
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
        let entries = bytemuck::cast_slice_mut(&mut output.floats()[..self.words()]);
        for (row, entries) in rows.zip(entries.chunks_mut(self.k)) {
            for col in (0..cols.len()).step_by(LINE) {
                let start = row * self.rows.length + cols.start + col;
                let line = input.line(start, 1, &mut spare[..LINE.min(cols.len() - col)]);
                line.iter().zip(col as u32..).for_each(|(&value, index)| ranking.offer([key_of(value), index]));
            }
            ranking.take_worst(entries);
        }
        Ok(())
    }
}
