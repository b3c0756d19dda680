//! The plan for integers.

use super::{QUERIES, Scores, TABLE};
use crate::operation::{KnownAnswer, Operands, Sample};
use std::ops::Range;
use std::rc::Rc;
use tilemul_core::dtype::Dtype;
use tilemul_core::partition::WORK_PER_ELEMENT;
use tilemul_kernel::dispatch::{Access, Dispatch, LANES, Mode, Plan, Resource};
use tilemul_kernel::profile::Profile;
use tilemul_kernel::shaders;
use tilemul_kernel::uniform::uniform;

/// An invocation loads this many bytes at a time, from each of so many rows.
const CHUNK: usize = 16;
const TEAM_ROWS: usize = 4;
/// Each of several queries is scored with this many others, on one load of the rows.
const BAND: usize = 4;
const LARGEST_TEAM: usize = 32;

uniform! {
    struct Params {
        queries_start: u32,
        table_start: u32,
        y_offset: u32,
        y_stride: u32,
        queries: u32,
        rows: u32,
        row_bytes: u32,
        groups: u32,
    }
}

/// Each member has two chunks of a row or more, so that loading them takes longer than adding up their shares.
fn team_of(row_bytes: usize) -> usize {
    1 << (row_bytes / (2 * CHUNK)).clamp(1, LARGEST_TEAM).ilog2()
}

fn is_aligned(scores: &Scores, operands: &Operands) -> bool {
    let starts = operands.inputs.iter().flatten().map(|operand| operand.bytes_in(0, 0..0).start);
    starts.chain([scores.row_bytes()]).all(|bytes| bytes.is_multiple_of(CHUNK))
}

fn dispatch(scores: &Scores, [queries, rows]: [Range<usize>; 2], operands: &Operands, gpu: &Profile) -> Dispatch {
    let [all_queries, all_rows, size] = scores.layout.sizes();
    let row_bytes = scores.row_bytes();
    let team = team_of(row_bytes);
    let band = if all_queries == 1 { 1 } else { BAND };
    let groups = queries.len().div_ceil(band) * rows.len().div_ceil(LANES / team * TEAM_ROWS);
    let work = rows.len() as u64 * work_of_row(row_bytes, queries.len());
    let mut dispatch = Dispatch::new(&shaders::SCORES_INTEGERS, groups, work);
    let dot = match scores.integers {
        Some(Dtype::Bit) => &shaders::SCORES_SIGNS,
        _ if gpu.integer_dot => &shaders::SCORES_PACKED_BYTES,
        _ => &shaders::SCORES_BYTES,
    };
    dispatch.shader.link(dot, "");
    for (name, value) in [("QUERIES", band), ("TEAM", team), ("METRIC", scores.metric as usize)] {
        dispatch.shader.set(name, value);
    }
    let reader =
        if is_aligned(scores, operands) { &shaders::ACCESS_READ_CHUNKS } else { &shaders::ACCESS_READ_CHUNKS_ANYWHERE };
    let mut read = |name, input, lines: &Range<usize>| {
        let bytes = operands.get(input).map_or(0..0, |it| it.bytes_in(0, lines.start * size..lines.end * size));
        dispatch.shader.link(reader, name);
        dispatch.bind_range(name, Resource::Input(input), Mode::Read, bytes)
    };
    let queries_start = read("queries", QUERIES, &queries);
    let table_start = read("table", TABLE, &rows);
    let written = queries.start * all_rows + rows.start..(queries.end - 1) * all_rows + rows.end;
    let params = Params {
        queries_start,
        table_start,
        y_offset: dispatch.write("y", operands.output(), written, Access::Elements),
        y_stride: all_rows as u32,
        queries: queries.len() as u32,
        rows: rows.len() as u32,
        row_bytes: row_bytes as u32,
        groups: groups as u32,
    };
    dispatch.set_params(&params);
    dispatch
}

/// Each band of queries reads the row, and each query writes a score.
fn work_of_row(row_bytes: usize, queries: usize) -> u64 {
    queries.div_ceil(BAND) as u64 * (row_bytes.div_ceil(4) + BAND) as u64 * WORK_PER_ELEMENT
}

pub fn plan(scores: &Scores, operands: &Operands, gpu: &Profile) -> Plan {
    assert!(scores.integers.is_some(), "only the CPU scores floats this way");
    let [queries, rows, _] = scores.layout.sizes();
    let limits = &gpu.limits;
    let row_bytes = scores.row_bytes();
    let most_lines = limits.window_bytes() / row_bytes;
    let most_scores = (limits.window_bytes() / 4).min(limits.max_groups());
    let most_reads = (limits.submit_work / work_of_row(row_bytes, 1)).min(u32::MAX.into()) as usize;
    let height = rows.min(most_lines).min(most_scores).min(most_reads).max(1);
    let width =
        most_lines.min((most_scores - height) / rows + 1).min((most_reads / height).saturating_mul(BAND)).max(1);
    let mut plan = Plan::default();
    for row in (0..rows).step_by(height) {
        for query in (0..queries).step_by(width) {
            let lines = [query..queries.min(query + width), row..rows.min(row + height)];
            plan.push(dispatch(scores, lines, operands, gpu));
        }
    }
    plan
}

/// Keeps the team and the alignment, and has an edge along each axis.
pub fn known_answer(scores: &Scores, operands: &Operands, gpu: &Profile) -> KnownAnswer {
    let team = team_of(scores.row_bytes());
    let row_bytes = (2 * team + 1) * CHUNK + if is_aligned(scores, operands) { 0 } else { 5 };
    let size = row_bytes * scores.integers.map_or(1, |dtype| dtype.format().block);
    let queries = if scores.layout.sizes()[0] == 1 { 1 } else { BAND + 1 };
    let case = Scores::new([queries, LANES / team * (TEAM_ROWS + 1) + 3, size], scores.metric, scores.integers);
    let operands = operands.resized(&|operand, _| [0, case.layout.elements(operand)]);
    let mut check = KnownAnswer::new("search", Rc::new(case), operands, gpu);
    check.samples[..=TABLE].fill(Sample { is_fine: true, exponent: 5, ..Sample::default() });
    check.tolerance = 2e-6;
    check
}
