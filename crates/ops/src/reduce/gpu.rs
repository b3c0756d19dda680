//! Few long lines are cut into segments to fill the device, and a second dispatch merges those.

use super::{Reduce, Reduction};
use crate::operation::Operands;
use tilemul_core::layout::OUTPUT;
use tilemul_core::partition::{Budget, Partition, WORK_PER_ELEMENT, work};
use tilemul_kernel::dispatch::{Access, Dispatch, LANES, Mode, Plan, Resource};
use tilemul_kernel::profile::Profile;
use tilemul_kernel::shaders;
use tilemul_kernel::strided::{M, N};
use tilemul_kernel::uniform::uniform;

const PARTIAL_BYTES: usize = 8;
/// Enough to keep a large GPU's memory busy.
const INVOCATIONS: usize = 1 << 18;
/// An invocation takes at least this many values, where there are so many.
const LEAST_SHARE: usize = 16;
const MOST_SEGMENTS: usize = 2048;

uniform! {
    struct Params {
        x_offset: u32,
        x_row: u32,
        x_step: u32,
        y_offset: u32,
        y_row: u32,
        cols: u32,
        lines: u32,
        first_index: u32,
        length: u32,
        segment_length: u32,
        segments: u32,
        team: u32,
        member_stride: u32,
        divisor: f32,
    }
}

/// Gives the invocations that share a line. Neighbours read neighbouring memory: along the line, or across lines.
fn team_for(cols: usize, length: usize) -> usize {
    (length / if cols == 1 { 4 } else { LEAST_SHARE }).next_power_of_two().min(LANES / cols.min(32).next_power_of_two())
}

pub fn plan(reduce: &Reduce, operands: &Operands, gpu: &Profile) -> Plan {
    let ([outer, inner, length], limits) = (reduce.layout.sizes(), &gpu.limits);
    let room = (limits.scratch_bytes() / PARTIAL_BYTES).min(limits.max_groups());
    let depth = (gpu.kind.first_submit_work() / WORK_PER_ELEMENT / 2) as usize;
    // No timing comes into the order of a sum, so it is settled before the parts are paced.
    let parts = Partition::new(&reduce.layout, &Budget { depth, outputs: room / 2, ..limits.resident_budget() });
    let ([rows, cols, depth], stretches) = (parts.largest().sizes(), parts.stretches());
    let team = if inner == 1 && outer * length > INVOCATIONS * LEAST_SHARE {
        team_for(1, depth / 4)
    } else {
        team_for(inner, depth)
    };
    let most = (depth / (team * LEAST_SHARE * 4)).min(room / (rows * cols) - 1).min(MOST_SEGMENTS);
    let segment_length = depth.div_ceil((INVOCATIONS / (outer * inner) / team).min(most).max(1)).max(1);
    let kernel = match reduce.reduction {
        Reduction::Sum | Reduction::Mean => &shaders::REDUCE_SUM,
        Reduction::Max | Reduction::Min => &shaders::REDUCE_MAX,
        Reduction::Argmax | Reduction::Argmin => &shaders::REDUCE_ARGMAX,
        Reduction::Length => &shaders::REDUCE_LENGTH,
        Reduction::MeanSquare => &shaders::REDUCE_MEAN_SQUARE,
    };
    let mut plan = Plan::default();
    for (index, part) in parts.paced(limits.submit_work).iter().enumerate() {
        let ([_, cols, length], lines) = (part.layout.sizes(), part.layout.outputs());
        let (segments, last, strided) =
            (length.div_ceil(segment_length).max(1), part.last, operands.strided(part.layout));
        let is_direct = segments == 1 && stretches == 1;
        for merges in [false, true].into_iter().take(if is_direct { 1 } else { 2 }) {
            // The partials of each line are those of the stretches so far, then one for each segment.
            let (team, length, segment_length, groups_of_line) = match merges {
                false => (team, length, segment_length, segments),
                true => (team_for(inner, depth.div_ceil(segment_length)), segments + 1, segments + 1, 1),
            };
            let work = if merges { 0 } else { work(&strided.layout) };
            let mut dispatch = Dispatch::new(kernel, lines.div_ceil(LANES / team) * groups_of_line, work);
            if reduce.reduction.is_least() {
                dispatch.shader.set("NEGATES", 1);
            }
            dispatch.shader.set("MERGES", merges.into());
            dispatch.shader.set("FINISHES", (is_direct || (merges && last)).into());
            dispatch.bind(
                "partials",
                Resource::Scratch(0),
                Mode::Write,
                if is_direct { 1 } else { lines * (segments + 1) } * PARTIAL_BYTES,
            );
            let x = strided.bind(&mut dispatch, "x", 0, [M, N], Access::Elements);
            let y = strided.bind(&mut dispatch, "y", OUTPUT, [M, N], Access::Elements);
            dispatch.set_params(&Params {
                x_offset: x.offset,
                x_row: x.row,
                x_step: inner as u32,
                y_offset: y.offset,
                y_row: y.row,
                cols: cols as u32,
                lines: lines as u32,
                first_index: (index % stretches * depth) as u32,
                length: length as u32,
                segment_length: segment_length as u32,
                segments: groups_of_line as u32,
                team: team as u32,
                member_stride: if inner == 1 { 1 } else { (LANES / team) as u32 },
                divisor: reduce.divisor(),
            });
            plan.push(dispatch);
        }
    }
    plan
}
