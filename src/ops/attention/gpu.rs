//! Few tokens leave the device idle, so their positions are cut into parts, which a second dispatch merges.

use super::{Attention, KEYS, MASK, QUERIES, RESULT, VALUES};
use crate::core::blocks::WORK_PER_ELEMENT;
use crate::kernel::dispatch::{Access, Dispatch, LANES, Plan, Resource};
use crate::kernel::{
    profile::Profile,
    uniform::{Padding, uniform},
};
use crate::ops::operation::Operands;
use crate::shaders::{self, Module};

struct Kernel {
    module: &'static Module,
    /// What a workgroup takes at a time.
    rows: usize,
    positions: usize,
    /// Workgroups that keep a core busy.
    on_core: usize,
}

static TILES: Kernel = Kernel { module: &shaders::ATTENTION_TILES, rows: 64, positions: 64, on_core: 2 };
static DECODE: Kernel = Kernel { module: &shaders::ATTENTION_DECODE, rows: 4, positions: 128, on_core: 8 };
const MOST_DECODED_ROWS: usize = 16;
const VALUE_COLUMNS: usize = 64;
/// One invocation merges this many parts, and a team more.
const FEW_PARTS: usize = 8;
const MERGE_TEAM: usize = 32;

/// The kernels address one leading axis, and the four inner ones.
const AXES: usize = 5;

uniform! {
    /// `lines` are the strides of the batch, the key heads, the heads that share one and the tokens.
    struct Place { lines: [u32; 4], offset: u32, position: u32, padding: [Padding; 2] }
}

uniform! {
    struct Params {
        lines: [u32; 4],
        q: Place,
        k: Place,
        v: Place,
        mask: Place,
        y: Place,
        size: u32,
        value_size: u32,
        scale: f32,
        minus_infinity: f32,
        positions: u32,
        part_length: u32,
        first_part: u32,
        parts: u32,
        first_position: u32,
        first_horizon: u32,
        groups: u32,
    }
}

/// Part of the work: its start and its size on each axis.
#[derive(Clone)]
struct Block<'a> {
    attention: &'a Attention,
    starts: Vec<usize>,
    sizes: Vec<usize>,
    kernel: &'static Kernel,
    value_quads: usize,
    merge_team: usize,
}

impl Block<'_> {
    fn kernel_sizes(&self) -> [usize; AXES] {
        *self.sizes.last_chunk().unwrap_or(&[1; AXES])
    }

    fn lines(&self) -> usize {
        self.kernel_sizes()[..AXES - 1].iter().fold(1, |count, &size| count.saturating_mul(size))
    }

    /// For one part of the positions.
    fn groups(&self) -> usize {
        let [batch, key_heads, group, tokens, _] = self.kernel_sizes();
        let slabs = self.attention.value_size.div_ceil(VALUE_COLUMNS * self.value_quads);
        batch * key_heads * (group * tokens).div_ceil(self.kernel.rows) * slabs
    }

    fn merge_groups(&self) -> usize {
        self.lines().saturating_mul(self.attention.value_size).div_ceil(LANES / self.merge_team)
    }

    fn work(&self, positions: usize) -> u64 {
        let depth = self.attention.size + VALUE_COLUMNS * self.value_quads;
        (self.groups() as u64 * (self.kernel.rows.max(WORK_PER_ELEMENT as usize) * depth) as u64)
            .saturating_mul(positions as u64)
    }

    fn width(&self, operand: usize) -> usize {
        let Attention { size, value_size, .. } = *self.attention;
        [size, size, value_size, 1, value_size][operand]
    }

    fn reach(&self, operand: usize, axis: usize) -> usize {
        self.sizes[axis].saturating_sub(1) * self.attention.axes[axis].strides[operand]
    }

    fn span(&self, operand: usize) -> usize {
        (0..self.sizes.len()).map(|axis| self.reach(operand, axis)).sum::<usize>() + self.width(operand)
    }

    /// The sums of each line in each part, with their peak and total.
    fn scratch_bytes(&self, parts: usize) -> u64 {
        self.lines() as u64 * parts as u64 * (self.attention.value_size as u64 + 2) * 4
    }

    /// An axis, but that of the positions, whose halving would ease the first broken limit.
    fn axis_to_halve(&self, parts: usize, gpu: &Profile) -> Option<usize> {
        let (limits, last) = (&gpu.limits, self.sizes.len() - 1);
        let mut axes = (0..last).filter(|&axis| self.sizes[axis] > 1);
        if let Some(operand) = (0..=RESULT).find(|&operand| self.span(operand) > limits.window_bytes() / 4) {
            return axes.max_by_key(|&axis| self.reach(operand, axis));
        }
        let can_merge =
            self.merge_groups() <= limits.max_groups() && self.scratch_bytes(parts) <= limits.scratch_bytes() as u64;
        let fits = self.work(self.sizes[last]) <= limits.submit_work
            && self.groups() <= limits.max_groups() / parts
            && (parts == 1 || can_merge);
        let has_tiles = self.sizes[last - 1] > self.kernel.rows;
        // Tokens go before heads, while they still fill tiles.
        let is_leading = |axis: usize| axis <= self.sizes.len() - AXES;
        axes.next().filter(|_| !fits).map(|axis| if has_tiles && !is_leading(axis) { last - 1 } else { axis })
    }

    fn bind(&self, dispatch: &mut Dispatch, operands: &Operands, name: &'static str, operand: usize) -> Place {
        let axes = &self.attention.axes;
        let first: usize = axes.iter().zip(&self.starts).map(|(axis, start)| start * axis.strides[operand]).sum();
        let is_unread = self.sizes.last() == Some(&0) && matches!(operand, KEYS | VALUES | MASK);
        let (elements, input) =
            (first..first + if is_unread { 0 } else { self.span(operand) }, operands.input(operand));
        let is_aligned = input.is_some_and(|input| (input.operand.offset | self.width(operand)).is_multiple_of(4));
        let offset = match operand {
            RESULT => dispatch.write(name, operands.output(), elements, Access::Elements),
            _ => dispatch.read(name, input, elements, if is_aligned { Access::Quads } else { Access::Elements }),
        };
        let [batch, key_head, head, token, position] =
            [0, 1, 2, 3, 4].map(|axis| axes[axes.len() - AXES + axis].strides[operand] as u32);
        Place { lines: [batch, key_head, head, token], offset, position, ..Place::default() }
    }

    /// With `merges`, the dispatch that follows those of all the positions.
    fn dispatch(&self, operands: &Operands, part_length: usize, parts: usize, merges: bool) -> Dispatch {
        let (attention, [batch, key_heads, group, tokens, positions]) = (self.attention, self.kernel_sizes());
        let [first_token, first_position] = *self.starts.last_chunk().unwrap_or(&[0; 2]);
        let mut params = Params {
            lines: [batch, key_heads, group, tokens].map(|size| size as u32),
            size: attention.size as u32,
            value_size: attention.value_size as u32,
            scale: attention.scale,
            minus_infinity: f32::NEG_INFINITY,
            positions: positions as u32,
            part_length: part_length as u32,
            first_part: (first_position / part_length) as u32,
            parts: parts as u32,
            first_position: first_position as u32,
            first_horizon: attention.visible(first_token) as u32,
            ..Params::default()
        };
        let mut dispatch;
        if merges {
            dispatch = Dispatch::new(&shaders::ATTENTION_MERGE, self.merge_groups(), 0);
            dispatch.shader.set("TEAM", self.merge_team);
        } else {
            let groups = self.groups() * positions.div_ceil(part_length).max(1);
            dispatch = Dispatch::new(self.kernel.module, groups, self.work(positions));
            dispatch.shader.set("VALUE_QUADS", self.value_quads);
            params.q = self.bind(&mut dispatch, operands, "q", QUERIES);
            params.k = self.bind(&mut dispatch, operands, "k", KEYS);
            params.v = self.bind(&mut dispatch, operands, "v", VALUES);
            params.mask = self.bind(&mut dispatch, operands, "mask", MASK);
        }
        dispatch.bind("partials", Resource::Scratch(0), if parts > 1 { self.scratch_bytes(parts) as usize } else { 4 });
        params.y = self.bind(&mut dispatch, operands, "y", RESULT);
        params.groups = dispatch.groups as u32;
        dispatch.set_params(&params);
        dispatch
    }
}

pub fn plan(attention: &Attention, operands: &Operands, gpu: &Profile) -> Plan {
    let ([_, group, tokens, positions], axes) = (attention.inner(), &attention.axes);
    let (last, mut plan) = (axes.len() - 1, Plan::default());
    let kernel = if group.size * tokens.size <= MOST_DECODED_ROWS { &DECODE } else { &TILES };
    let mut largest = Block {
        attention,
        starts: vec![0; axes.len()],
        sizes: axes.iter().map(|axis| axis.size).collect(),
        kernel,
        value_quads: 1 + usize::from(attention.value_size > VALUE_COLUMNS),
        merge_team: 1,
    };
    largest.sizes[..axes.len() - AXES].fill(1);

    // The parts decide the bits, so they follow from the shape and the limits alone.
    let widest = positions.strides.into_iter().fold(1, usize::max);
    let bindable = (gpu.limits.window_bytes() / 4 / widest).max(1);
    let to_fill = gpu.cores() * kernel.on_core / largest.groups();
    let most_parts = (gpu.limits.scratch_bytes() / 4 / (attention.value_size + 2)).max(1);
    let brief = (gpu.kind.first_submit_work() * largest.groups() as u64 / largest.work(1)) as usize;
    let part_length = positions.size.div_ceil(to_fill.max(1)).min(brief).max(positions.size.div_ceil(most_parts));
    let part_length = part_length.max(2 * kernel.positions).next_multiple_of(kernel.positions).min(bindable);
    let parts = positions.size.div_ceil(part_length).max(1);
    if parts > FEW_PARTS && attention.value_size.div_ceil(LANES / MERGE_TEAM) <= gpu.limits.max_groups() {
        largest.merge_team = MERGE_TEAM;
    }

    largest.sizes[last] = positions.size.min(bindable.min(brief).max(part_length) / part_length * part_length);
    while let Some(axis) = largest.axis_to_halve(parts, gpu) {
        let half = largest.sizes[axis].div_ceil(2);
        largest.sizes[axis] = if half > TILES.rows { half.next_multiple_of(TILES.rows) } else { half };
    }
    let mut block = largest.clone();
    loop {
        for (index, axis) in axes.iter().enumerate() {
            block.sizes[index] = largest.sizes[index].min(axis.size - block.starts[index]);
        }
        plan.push(block.dispatch(operands, part_length, parts, false));
        let unfinished = (0..=last).rfind(|&axis| block.starts[axis] + block.sizes[axis] < axes[axis].size);
        if parts > 1 && unfinished != Some(last) {
            plan.push(block.dispatch(operands, part_length, parts, true));
        }
        let Some(axis) = unfinished else { return plan };
        block.starts[axis] += block.sizes[axis];
        block.starts[axis + 1..].fill(0);
    }
}
