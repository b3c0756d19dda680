//! An operation that summarises each row, and then maps that row's values.

use super::cpu::{Pass, RowKernel};
use super::{BIAS, RESIDUAL, Rows, WEIGHT};
use crate::operation::{KnownAnswer, Operands, Operation};
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use tilemul_arithmetic::job::Kind;
use tilemul_arithmetic::parts::{CpuParts, Threads};
use tilemul_core::{error::Result, layout::OUTPUT, shape::Shape};
use tilemul_kernel::dispatch::{Access, Dispatch, LANES, Mode, Plan, Resource};
use tilemul_kernel::{profile::Profile, shaders::Module, uniform::uniform};

/// One workgroup is too slow for a longer row.
const SEGMENT: usize = 8192;
const SUMMARY_BYTES: usize = 16;
/// This is how often `shaders/common/rows.wgsl` moves each element.
const PASSES: u64 = 4;

/// All that sets one such operation apart from the others.
pub struct Formula {
    pub name: &'static str,
    /// It imports `shaders/common/rows.wgsl`.
    pub shader: &'static Module,
    pub passes: &'static [Pass],
    /// Only a kernel that takes longer than copying its rows is shared among workers.
    pub shared_as: Option<Kind>,
}

pub struct AlongRows {
    formula: &'static Formula,
    rows: Rows,
    epsilon: f32,
    /// The formula takes this many of the weight and the bias.
    columns: usize,
}

impl Hash for AlongRows {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (std::ptr::from_ref(self.formula).addr(), self.rows, self.epsilon.to_bits()).hash(state);
    }
}

impl Formula {
    /// `columns` are the weight and the bias, for a formula that takes them.
    pub fn along(&'static self, x: &Shape, columns: &[Option<&Shape>], epsilon: f32) -> Result<AlongRows> {
        let rows = Rows::of(self.name, x)?;
        for (input, shape) in ["weight", "bias"].into_iter().zip(columns) {
            rows.check_one_row(self.name, input, *shape)?;
        }
        Ok(AlongRows { formula: self, rows, epsilon, columns: columns.len() })
    }
}

uniform! {
    struct Params {
        x_offset: u32,
        y_offset: u32,
        residual_offset: u32,
        weight_offset: u32,
        bias_offset: u32,
        count: u32,
        cols: u32,
        length: u32,
        segment_length: u32,
        first_segment: u32,
        segments_in_row: u32,
        team_bits: u32,
        zero: u32,
        root_epsilon: f32,
    }
}

impl Operation for AlongRows {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        let rows = self.rows;
        let taken = |input| operands.input(input).filter(|_| input <= self.columns || input == RESIDUAL);
        let limit = Rows::piece_limit(&gpu.limits, PASSES);
        let segment = SEGMENT.max(rows.length / 1024).min(limit);
        let segments = rows.length.div_ceil(segment);
        // With few rows, a larger team leaves each invocation fewer loads to wait for.
        let is_long = rows.length > 1024 || (rows.length > 256 && rows.count <= 256);
        let team = [4, 32, 128][usize::from(rows.length > 32) + usize::from(is_long)];
        let phases = if segments > 1 { 1..3 } else { 0..1 };

        let mut plan = Plan::default();
        let pieces = rows.pieces(limit / segment * segment);
        // Pieces of one row share its summaries, so all of them are summarised before any is written.
        for same_rows in pieces.chunk_by(|one, other| one.rows == other.rows) {
            for phase in phases.clone() {
                for piece in same_rows {
                    let teams = piece.rows.len() * piece.cols.len().div_ceil(segment);
                    let mut dispatch =
                        Dispatch::new(self.formula.shader, teams.div_ceil(LANES / team), piece.work(PASSES));
                    dispatch.shader.set("PHASE", phase);
                    let summaries = if segments > 1 { piece.rows.len() * segments } else { 1 };
                    dispatch.bind("summaries", Resource::Scratch(0), Mode::Write, summaries * SUMMARY_BYTES);
                    let y_offset = dispatch.write("y", operands.output(), rows.elements(piece), Access::Elements);
                    let mut read = |name, input, range| dispatch.read(name, taken(input), range, Access::Elements);
                    let params = Params {
                        x_offset: read("x", 0, rows.elements(piece)),
                        y_offset,
                        residual_offset: read("residual", RESIDUAL, rows.elements(piece)),
                        weight_offset: read("weight", WEIGHT, piece.cols.clone()),
                        bias_offset: read("bias", BIAS, piece.cols.clone()),
                        count: piece.rows.len() as u32,
                        cols: piece.cols.len() as u32,
                        length: rows.length as u32,
                        segment_length: segment as u32,
                        first_segment: (piece.cols.start / segment) as u32,
                        segments_in_row: segments as u32,
                        team_bits: team.ilog2(),
                        root_epsilon: self.epsilon.sqrt(),
                        zero: 0,
                    };
                    dispatch.set_params(&params);
                    plan.push(dispatch);
                }
            }
        }
        plan
    }

    fn known_answers(&self, operands: &Operands, gpu: &Profile) -> Vec<KnownAnswer> {
        let segment = SEGMENT.min(Rows::piece_limit(&gpu.limits, PASSES));
        // A row of this length takes a whole workgroup.
        let rows = Rows { count: 2, length: if self.rows.length > segment { segment + 37 } else { segment.min(301) } };
        let count = |operand| if matches!(operand, 0 | RESIDUAL | OUTPUT) { rows.count } else { 1 } * rows.length;
        let operands = operands.resized(&|operand, _| [0, count(operand)]);
        vec![KnownAnswer::new(self.formula.name, Rc::new(Self { rows, epsilon: 0.5, ..*self }), operands, gpu)]
    }

    fn cost(&self) -> u64 {
        self.rows.cost()
    }

    fn cpu_parts(&self, threads: Threads) -> CpuParts<'_> {
        self.rows.cpu_parts(RowKernel::new(self.formula.passes, self.epsilon, self.formula.shared_as), threads)
    }

    fn takes_residual(&self) -> bool {
        true
    }
}
