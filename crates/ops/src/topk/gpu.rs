//! Workgroups turn stretches of a row into sorted lists, which are merged until one is left.

use super::{ENTRY_WORDS, FILTER, TopK};
use crate::operation::Operands;
use tilemul_core::partition::WORK_PER_ELEMENT;
use tilemul_kernel::dispatch::{Access, Dispatch, LANES, Mode, Plan, Resource};
use tilemul_kernel::shaders;
use tilemul_kernel::uniform::uniform;

/// Each workgroup of `select.wgsl` takes this many elements, and each of `sort.wgsl` at most the next number.
const SELECT_STRETCH: usize = 2048;
const SORT_STRETCH: usize = 1024;
const MOST_SELECTED: usize = 32;

uniform! {
    struct StretchParams {
        x_offset: u32, allowed_offset: u32,
        row_length: u32,
        cols: u32,
        stretch_length: u32,
        lists_in_row: u32,
        list_length: u32,
        groups: u32,
    }
}

uniform! {
    struct MergeParams { rows: u32, lists_in_row: u32, list_length: u32, merged_length: u32, ways: u32 }
}

fn selects(length: usize, k: usize) -> bool {
    k <= MOST_SELECTED && length > LANES
}

pub fn passes(length: usize, k: usize) -> u64 {
    if selects(length, k) { 8 } else { 32 }
}

/// The lists of each row at one stage.
#[derive(Clone, Copy)]
struct Lists {
    count: usize,
    length: usize,
}

impl Lists {
    /// Gives the first stage, and the elements that each of its lists stands for.
    fn first(topk: &TopK) -> (Self, usize) {
        let cols = topk.piece.cols.len();
        let stretch = if selects(cols, topk.k) { SELECT_STRETCH } else { SORT_STRETCH.min(cols.next_power_of_two()) };
        (Self { count: cols.div_ceil(stretch), length: topk.k.min(stretch) }, stretch)
    }

    /// Gives how many become one. With short lists, a pass is mostly its launch.
    fn ways(self) -> usize {
        self.count.min(if self.length <= MOST_SELECTED { 8 } else { 2 })
    }

    fn merged(self, topk: &TopK) -> Option<Self> {
        let ways = self.ways();
        (ways > 1).then(|| Self { count: self.count.div_ceil(ways), length: topk.k.min(ways * self.length) })
    }

    fn bytes(self, topk: &TopK) -> u64 {
        (topk.piece.rows.len() * self.count) as u64 * (self.length * ENTRY_WORDS) as u64 * 4
    }

    fn bind(self, topk: &TopK, dispatch: &mut Dispatch, name: &'static str, mode: Mode, scratch: usize) {
        let resource = if self.count == 1 { Resource::Output } else { Resource::Scratch(scratch) };
        dispatch.bind(name, resource, mode, self.bytes(topk) as usize);
    }
}

pub fn most_bytes(topk: &TopK) -> u64 {
    let stages = std::iter::successors(Some(Lists::first(topk).0), |lists| lists.merged(topk));
    stages.map(|lists| lists.bytes(topk)).max().unwrap_or(0)
}

pub fn plan(topk: &TopK, operands: &Operands) -> Plan {
    let (height, cols) = (topk.piece.rows.len(), topk.piece.cols.len());
    let ((mut lists, stretch), mut scratch) = (Lists::first(topk), 0);
    let kernel = if selects(cols, topk.k) { &shaders::TOPK_SELECT } else { &shaders::TOPK_SORT };

    let mut plan = Plan::default();
    let mut first = Dispatch::new(kernel, height * lists.count, topk.piece.work(passes(cols, topk.k)));
    let params = StretchParams {
        x_offset: first.read("x", operands.input(0), topk.rows.elements(&topk.piece), Access::Elements),
        allowed_offset: first.read("allowed", operands.input(FILTER), topk.piece.cols.clone(), Access::Elements),
        row_length: topk.rows.length as u32,
        cols: cols as u32,
        stretch_length: stretch as u32,
        lists_in_row: lists.count as u32,
        list_length: lists.length as u32,
        groups: first.groups as u32,
    };
    first.set_params(&params);
    lists.bind(topk, &mut first, "lists", Mode::Write, scratch);
    plan.push(first);

    while let Some(merged) = lists.merged(topk) {
        let entries = height * merged.count * lists.ways() * lists.length;
        let work = entries as u64 * lists.ways() as u64 * WORK_PER_ELEMENT;
        let mut merge = Dispatch::new(&shaders::TOPK_MERGE, entries.div_ceil(LANES), work);
        merge.set_params(&MergeParams {
            rows: height as u32,
            lists_in_row: lists.count as u32,
            list_length: lists.length as u32,
            merged_length: merged.length as u32,
            ways: lists.ways() as u32,
        });
        lists.bind(topk, &mut merge, "earlier", Mode::Read, scratch);
        (lists, scratch) = (merged, 1 - scratch);
        lists.bind(topk, &mut merge, "lists", Mode::Write, scratch);
        plan.push(merge);
    }
    plan
}
