//! Operations along the last axis of a dense tensor: cutting it into pieces, and softmax and normalize.

use super::blocks::WORK_PER_ELEMENT;
use super::device::DeviceInfo;
use super::dispatch::{Dispatch, EXTRA_SLOT, LANES, Plan};
use super::shader::{Kernel, Phase, ROW_TEAMS};
use crate::problem::{A, Axis, B, C, Elementwise, Op, Operand, Problem, RowOp};
use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub source: Operand,
    pub count: usize,
    pub length: usize,
}

/// Some whole rows, or a stretch of one.
#[derive(Clone, Debug)]
pub struct Piece {
    pub rows: Range<usize>,
    pub cols: Range<usize>,
}

impl Rows {
    /// The most elements in a piece, when a kernel does as much work on each as moving it `passes` times.
    pub fn piece_limit(device: &DeviceInfo, passes: u64) -> usize {
        let by_work = device.class.submit_work() / (WORK_PER_ELEMENT * passes);
        (device.window_bytes() / 4).min(device.max_groups()).min(by_work as usize)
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

    /// A piece as m × n of the source and of a result of the same shape.
    pub fn problem(&self, piece: &Piece) -> Problem {
        let start = piece.rows.start * self.length + piece.cols.start;
        let axis = |size, stride| Axis { size, strides: [stride, 0, 0, stride] };
        let mut operands = [None; 4];
        operands[A] = Some(Operand { offset: self.source.offset + start, ..self.source });
        operands[C] = Some(Operand { offset: start, ..Operand::F32 });
        let axes = vec![axis(piece.rows.len(), self.length), axis(piece.cols.len(), 1), Axis::UNIT];
        Problem { op: Op::Elementwise(Elementwise::Copy, 0.0), axes, operands }
    }
}

/// One workgroup is too slow for a longer row.
const SEGMENT: usize = 8192;
const SUMMARY_BYTES: usize = 8;

pub fn plan(op: RowOp, rows: &Rows, device: &DeviceInfo) -> Plan {
    let limit = Rows::piece_limit(device, 4);
    let segment = SEGMENT.max(rows.length / 1024).min(limit);
    let segments = rows.length.div_ceil(segment);
    let team = ROW_TEAMS[usize::from(rows.length > 32) + usize::from(rows.length > 1024)];
    let phases: &[Phase] = if segments > 1 { &[Phase::Summarise, Phase::Apply] } else { &[Phase::Whole] };

    let mut plan = Plan::default();
    let pieces = rows.pieces(limit / segment * segment);
    // Pieces of one row share its summaries, so all of them are summarised before any is written.
    for same_rows in pieces.chunk_by(|one, other| one.rows == other.rows) {
        for (&phase, piece) in phases.iter().flat_map(|phase| same_rows.iter().map(move |piece| (phase, piece))) {
            let problem = rows.problem(piece);
            let splits = piece.cols.len().div_ceil(segment);
            let groups = (piece.rows.len() * splits).div_ceil(LANES / team);
            let mut dispatch = Dispatch::new(Kernel::Rows { op, phase, team }, &problem, groups);
            dispatch.read(&problem, A, None);
            dispatch.write_elements(&problem);
            (dispatch.params.k, dispatch.params.splits, dispatch.params.split_length) = (segments, splits, segment);
            dispatch.params.operands[B].offset = piece.cols.start / segment;
            dispatch.work *= 2;
            let summaries = if segments > 1 { piece.rows.len() * segments } else { 1 };
            plan.bind_scratch(&mut dispatch, EXTRA_SLOT, 0, summaries * SUMMARY_BYTES);
            plan.dispatches.push(dispatch);
        }
    }
    plan
}
