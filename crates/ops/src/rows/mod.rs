//! What the operations along the last axis of a dense tensor share.

mod along;
pub mod cpu;

pub use along::{AlongRows, Formula};

use std::ops::Range;
use tilemul_core::error::{Result, error};
use tilemul_core::partition::WORK_PER_ELEMENT;
use tilemul_core::shape::{Shape, count};
use tilemul_kernel::profile::Limits;

/// These optional inputs have a value for each column.
pub const WEIGHT: usize = 1;
pub const BIAS: usize = 2;
/// The planner may give an operation this input, which has the shape of the first and is added to it.
pub const RESIDUAL: usize = 3;

#[derive(Clone, Copy, Debug, Hash)]
pub struct Rows {
    pub count: usize,
    pub length: usize,
}

/// A piece is some whole rows, or a stretch of one.
#[derive(Clone, Debug, Hash)]
pub struct Piece {
    pub rows: Range<usize>,
    pub cols: Range<usize>,
}

impl Piece {
    pub fn work(&self, passes: u64) -> u64 {
        (self.rows.len() * self.cols.len()) as u64 * passes * WORK_PER_ELEMENT
    }
}

impl Rows {
    pub fn of(operation: &str, shape: &Shape) -> Result<Self> {
        let no_axis = || error!(ShapeMismatch, "{operation}: the tensor must have at least 1 axis, but has shape []");
        let (&length, leading) = shape.split_last().ok_or_else(no_axis)?;
        Ok(Self { count: if length == 0 { 0 } else { count(leading) }, length })
    }

    /// Checks an optional input that has one value for each column.
    pub fn check_one_row(&self, operation: &str, name: &str, shape: Option<&Shape>) -> Result {
        let length = self.length;
        match shape {
            Some(shape) if shape.last() != Some(&length) || shape.count() != length => Err(error!(
                ShapeMismatch,
                "{operation}: {name} must have shape [{length}], as the last axis, but has {shape}"
            )),
            _ => Ok(()),
        }
    }

    /// Gives the most elements in a piece, when a kernel does as much work on each as moving it `passes` times.
    pub fn piece_limit(limits: &Limits, passes: u64) -> usize {
        let by_work = limits.submit_work / (WORK_PER_ELEMENT * passes);
        by_work.min((limits.window_bytes() / 4).min(limits.max_groups()) as u64) as usize
    }

    pub fn pieces(&self, limit: usize) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let height = (limit / self.length.max(1)).max(1);
        for row in (0..self.count).step_by(height) {
            for col in (0..self.length).step_by(limit) {
                pieces.push(Piece { rows: row..self.count.min(row + height), cols: col..self.length.min(col + limit) });
            }
        }
        pieces
    }

    /// Gives the range from a piece's first element to just past its last.
    pub fn elements(&self, piece: &Piece) -> Range<usize> {
        piece.rows.start * self.length + piece.cols.start..(piece.rows.end - 1) * self.length + piece.cols.end
    }
}
