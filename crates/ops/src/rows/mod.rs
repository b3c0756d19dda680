//! What the operations along the last axis of a dense tensor share.

pub mod cpu;

use crate::operation::{KnownAnswer, Operands, Operation};
use std::{ops::Range, rc::Rc};
use tilemul_core::error::{Result, error};
use tilemul_core::layout::OUTPUT;
use tilemul_core::partition::WORK_PER_ELEMENT;
use tilemul_core::shape::{Shape, count};
use tilemul_kernel::dispatch::{Access, Dispatch, LANES, Mode, Plan, Resource};
use tilemul_kernel::profile::{Limits, Profile};
use tilemul_kernel::shaders::Module;
use tilemul_kernel::uniform::{Padding, uniform};

/// These optional inputs have a value for each column.
pub const WEIGHT: usize = 1;
pub const BIAS: usize = 2;
/// The planner may give an operation this input, which has the shape of the first and is added to it.
pub const RESIDUAL: usize = 3;
/// One workgroup is too slow for a longer row.
const SEGMENT: usize = 8192;
const SUMMARY_BYTES: usize = 16;
/// This is how often `shaders/common/rows.wgsl` moves each element.
const PASSES: u64 = 4;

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

uniform! {
    /// `Rows` in `shaders/common/rows.wgsl`.
    pub struct RowParams {
        x_offset: u32,
        y_offset: u32,
        count: u32,
        cols: u32,
        length: u32,
        segment_length: u32,
        first_segment: u32,
        segments_in_row: u32,
        residual_offset: u32,
        team_bits: u32,
        zero: u32,
        padding: [Padding; 1],
    }
}

impl Rows {
    pub fn of(operation: &str, shape: &Shape) -> Result<Self> {
        let no_axis = || error!(ShapeMismatch, "{operation}: the tensor must have at least 1 axis, but has shape []");
        let (&length, leading) = shape.split_last().ok_or_else(no_axis)?;
        Ok(Self { count: if length == 0 { 0 } else { count(leading) }, length })
    }

    /// Checks an optional input that has one value for each column.
    pub fn check_one_row(&self, name: &str, shape: Option<&Shape>) -> Result {
        let length = self.length;
        match shape {
            Some(shape) if shape.last() != Some(&length) || shape.count() != length => {
                Err(error!(ShapeMismatch, "{name} must have shape [{length}], as the last axis, but has {shape}"))
            }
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

    /// Plans a kernel that imports `shaders/common/rows.wgsl`. `finish` binds any further inputs over the columns
    /// that it is given, and sets the parameters.
    pub fn plan(
        &self,
        kernel: &'static Module,
        operands: &Operands,
        limits: &Limits,
        finish: &dyn Fn(&mut Dispatch, RowParams, Range<usize>),
    ) -> Plan {
        let limit = Self::piece_limit(limits, PASSES);
        let segment = SEGMENT.max(self.length / 1024).min(limit);
        let segments = self.length.div_ceil(segment);
        // With few rows, a larger team leaves each invocation fewer loads to wait for.
        let is_long = self.length > 1024 || (self.length > 256 && self.count <= 256);
        let team = [4, 32, 128][usize::from(self.length > 32) + usize::from(is_long)];
        let phases = if segments > 1 { 1..3 } else { 0..1 };

        let mut plan = Plan::default();
        let pieces = self.pieces(limit / segment * segment);
        // Pieces of one row share its summaries, so all of them are summarised before any is written.
        for same_rows in pieces.chunk_by(|one, other| one.rows == other.rows) {
            for phase in phases.clone() {
                for piece in same_rows {
                    let teams = piece.rows.len() * piece.cols.len().div_ceil(segment);
                    let mut dispatch = Dispatch::new(kernel, teams.div_ceil(LANES / team), piece.work(PASSES));
                    dispatch.shader.set("PHASE", phase);
                    let summaries = if segments > 1 { piece.rows.len() * segments } else { 1 };
                    dispatch.bind("summaries", Resource::Scratch(0), Mode::Write, summaries * SUMMARY_BYTES);
                    let params = RowParams {
                        x_offset: dispatch.read("x", operands.input(0), self.elements(piece), Access::Elements),
                        y_offset: dispatch.write("y", operands.output(), self.elements(piece), Access::Elements),
                        count: piece.rows.len() as u32,
                        cols: piece.cols.len() as u32,
                        length: self.length as u32,
                        segment_length: segment as u32,
                        first_segment: (piece.cols.start / segment) as u32,
                        segments_in_row: segments as u32,
                        residual_offset: dispatch.read(
                            "residual",
                            operands.input(RESIDUAL),
                            self.elements(piece),
                            Access::Elements,
                        ),
                        team_bits: team.ilog2(),
                        ..RowParams::default()
                    };
                    finish(&mut dispatch, params, piece.cols.clone());
                    plan.push(dispatch);
                }
            }
        }
        plan
    }

    /// Gives the self-check of a kernel that `plan` has planned. `with_rows` gives the same operation on other rows.
    pub fn known_answers<T: Operation>(
        &self,
        name: &'static str,
        operands: &Operands,
        gpu: &Profile,
        with_rows: impl Fn(Self) -> T,
    ) -> Vec<KnownAnswer> {
        let segment = SEGMENT.min(Self::piece_limit(&gpu.limits, PASSES));
        // A row of this length takes a whole workgroup.
        let rows = Self { count: 2, length: if self.length > segment { segment + 37 } else { segment.min(301) } };
        let count = |operand| if matches!(operand, 0 | RESIDUAL | OUTPUT) { rows.count } else { 1 } * rows.length;
        vec![KnownAnswer::new(name, Rc::new(with_rows(rows)), operands.resized(&|operand, _| [0, count(operand)]), gpu)]
    }
}
