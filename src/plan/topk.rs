//! Top-k: workgroups turn stretches of a row into sorted lists, which are merged in pairs until one is left.

use super::device::DeviceInfo;
use super::dispatch::{Dispatch, LANES, Plan};
use super::rows::{Piece, Rows};
use super::shader::Kernel;
use crate::problem::{A, C};

pub const ENTRY_BYTES: usize = 8;
/// Elements for each workgroup of `topk_select.wgsl`, and at most for each of `topk_sort.wgsl`.
const SELECT_STRETCH: usize = 2048;
const SORT_STRETCH: usize = 1024;
const MOST_SELECTED: usize = 32;

/// Leaves `kept` entries for each of the piece's rows in the plan's scratch buffer `result`. Their indices
/// count from the piece's first column.
pub struct PiecePlan {
    pub piece: Piece,
    pub plan: Plan,
    pub kept: usize,
    pub result: usize,
}

fn selects(length: usize, k: usize) -> bool {
    k <= MOST_SELECTED && length > LANES
}

/// How many times a kernel handles each element, as a measure of its work.
fn passes(length: usize, k: usize) -> u64 {
    if selects(length, k) { 8 } else { 32 }
}

/// `k` is at least 1.
pub fn plan(rows: &Rows, k: usize, device: &DeviceInfo) -> Vec<PiecePlan> {
    let mut limit = Rows::piece_limit(device, passes(rows.length, k));
    loop {
        let plans: Vec<_> = rows.pieces(limit).into_iter().map(|piece| plan_piece(rows, piece, k)).collect();
        let fits = |piece: &PiecePlan| piece.plan.scratch.iter().all(|&bytes| bytes <= device.scratch_bytes());
        if limit == 1 || plans.iter().all(fits) {
            return plans;
        }
        limit /= 2;
    }
}

fn plan_piece(rows: &Rows, piece: Piece, k: usize) -> PiecePlan {
    let problem = rows.problem(&piece);
    let (height, length) = (piece.rows.len(), piece.cols.len());
    let k = k.min(length);
    let (kernel, stretch) = match selects(length, k) {
        true => (Kernel::TopkSelect, SELECT_STRETCH),
        false => (Kernel::TopkSort, SORT_STRETCH.min(length.next_power_of_two())),
    };
    let (mut lists, mut kept, mut result) = (length.div_ceil(stretch), k.min(stretch), 0);
    let bytes = |lists: usize, kept: usize| (height * lists * kept).saturating_mul(ENTRY_BYTES);

    let mut plan = Plan::default();
    let mut first = Dispatch::new(kernel, &problem, height * lists);
    first.read(&problem, A, None);
    (first.params.k, first.params.splits, first.params.split_length) = (kept, lists, stretch);
    first.work = first.work / 2 * passes(length, k);
    plan.bind_scratch(&mut first, C, result, bytes(lists, kept));
    plan.dispatches.push(first);

    while lists > 1 {
        let (pairs, merged) = (lists.div_ceil(2), k.min(2 * kept));
        let mut merge = Dispatch::new(Kernel::TopkMerge, &problem, (height * pairs * 2 * kept).div_ceil(LANES));
        (merge.params.n, merge.params.k) = (lists, merged);
        (merge.params.splits, merge.params.split_length) = (pairs, kept);
        merge.work = merge.work / length as u64 * (lists * kept) as u64;
        plan.bind_scratch(&mut merge, A, result, bytes(lists, kept));
        plan.bind_scratch(&mut merge, C, 1 - result, bytes(pairs, merged));
        plan.dispatches.push(merge);
        (lists, kept, result) = (pairs, merged, 1 - result);
    }
    PiecePlan { piece, plan, kept, result }
}
