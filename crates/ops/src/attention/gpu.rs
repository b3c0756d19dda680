//! Few tokens leave the device idle, so their positions are cut into splits, which a second dispatch merges.

use super::{Attention, KEYS, MASK, QUERIES, RESULT, VALUES};
use crate::operation::{KnownAnswer, Operands};
use std::rc::Rc;
use tilemul_core::partition::WORK_PER_ELEMENT;
use tilemul_core::shape::Shape;
use tilemul_kernel::dispatch::{Access, Dispatch, LANES, Mode, Plan, Resource};
use tilemul_kernel::profile::Profile;
use tilemul_kernel::shaders::{self, Module};
use tilemul_kernel::uniform::{Padding, uniform};

struct Kernel {
    module: &'static Module,
    /// A workgroup takes this many rows and positions at a time.
    rows: usize,
    positions: usize,
    /// This many workgroups keep a core busy.
    on_core: usize,
}

static TILES: Kernel = Kernel { module: &shaders::ATTENTION_TILES, rows: 64, positions: 64, on_core: 2 };
static DECODE: Kernel = Kernel { module: &shaders::ATTENTION_DECODE, rows: 4, positions: 128, on_core: 8 };
const MOST_DECODED_ROWS: usize = 16;
const VALUE_COLUMNS: usize = 64;
/// One invocation merges this many splits, and a team more.
const FEW_SPLITS: usize = 8;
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
        split_length: u32,
        first_split: u32,
        splits: u32,
        first_position: u32,
        first_horizon: u32,
        groups: u32,
        zero: u32,
    }
}

/// Part of the work: its start and its size on each axis.
#[derive(Clone)]
struct Part<'a> {
    attention: &'a Attention,
    starts: Vec<usize>,
    sizes: Vec<usize>,
    kernel: &'static Kernel,
    value_quads: usize,
    merge_team: usize,
}

impl Part<'_> {
    fn kernel_sizes(&self) -> [usize; AXES] {
        *self.sizes.last_chunk().unwrap_or(&[1; AXES])
    }

    fn lines(&self) -> usize {
        self.kernel_sizes()[..AXES - 1].iter().fold(1, |count, &size| count.saturating_mul(size))
    }

    /// Counts the workgroups for one split of the positions.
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
        match operand {
            QUERIES | KEYS => self.attention.size,
            VALUES | RESULT => self.attention.value_size,
            _ => 1,
        }
    }

    fn reach(&self, operand: usize, axis: usize) -> usize {
        self.sizes[axis].saturating_sub(1) * self.attention.axes[axis].strides[operand]
    }

    fn span(&self, operand: usize) -> usize {
        (0..self.sizes.len()).map(|axis| self.reach(operand, axis)).sum::<usize>() + self.width(operand)
    }

    /// Gives the sums of each line in each split, with their peak and total.
    fn scratch_bytes(&self, splits: usize) -> u64 {
        self.lines() as u64 * splits as u64 * (self.attention.value_size as u64 + 2) * 4
    }

    /// Gives an axis, but that of the positions, whose halving would ease the first broken limit.
    fn axis_to_halve(&self, splits: usize, gpu: &Profile) -> Option<usize> {
        let (limits, last) = (&gpu.limits, self.sizes.len() - 1);
        let mut axes = (0..last).filter(|&axis| self.sizes[axis] > 1);
        if let Some(operand) = (0..=RESULT).find(|&operand| self.span(operand) > limits.window_bytes() / 4) {
            return axes.max_by_key(|&axis| self.reach(operand, axis));
        }
        let can_merge =
            self.merge_groups() <= limits.max_groups() && self.scratch_bytes(splits) <= limits.scratch_bytes() as u64;
        let fits = self.work(self.sizes[last]) <= limits.submit_work
            && self.groups() <= limits.max_groups() / splits
            && (splits == 1 || can_merge);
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

    fn scoring(&self, positions: usize, splits: usize) -> Dispatch {
        let attention = self.attention;
        if attention.is_plain {
            let quads = self.lines().saturating_mul(attention.value_size.div_ceil(4));
            let work = (quads as u64).saturating_mul(positions as u64 * (attention.size as u64 + 4));
            return Dispatch::new(&shaders::ATTENTION_PLAIN, quads.saturating_mul(splits).div_ceil(LANES), work);
        }
        let mut dispatch = Dispatch::new(self.kernel.module, self.groups() * splits, self.work(positions));
        dispatch.shader.set("VALUE_QUADS", self.value_quads);
        if attention.is_long && is_tiled(attention) {
            dispatch.shader.set("UNROLLED", 16);
        }
        dispatch
    }

    /// With `merges`, this gives the dispatch that follows those of all the positions.
    fn dispatch(&self, operands: &Operands, split_length: usize, splits: usize, merges: bool) -> Dispatch {
        let (attention, [batch, key_heads, group, tokens, positions]) = (self.attention, self.kernel_sizes());
        let [first_token, first_position] = *self.starts.last_chunk().unwrap_or(&[0; 2]);
        let mut params = Params {
            lines: [batch, key_heads, group, tokens].map(|size| size as u32),
            size: attention.size as u32,
            value_size: attention.value_size as u32,
            scale: attention.scale.0,
            minus_infinity: f32::NEG_INFINITY,
            positions: positions as u32,
            split_length: split_length as u32,
            first_split: (first_position / split_length) as u32,
            splits: splits as u32,
            first_position: first_position as u32,
            first_horizon: attention.visible(first_token) as u32,
            ..Params::default()
        };
        let mut dispatch;
        if merges {
            dispatch = Dispatch::new(&shaders::ATTENTION_MERGE, self.merge_groups(), 0);
            dispatch.shader.set("TEAM", self.merge_team);
        } else {
            dispatch = self.scoring(positions, positions.div_ceil(split_length).max(1));
            params.q = self.bind(&mut dispatch, operands, "q", QUERIES);
            params.k = self.bind(&mut dispatch, operands, "k", KEYS);
            params.v = self.bind(&mut dispatch, operands, "v", VALUES);
            params.mask = self.bind(&mut dispatch, operands, "mask", MASK);
        }
        dispatch.bind(
            "partials",
            Resource::Scratch(0),
            Mode::Write,
            if splits > 1 { self.scratch_bytes(splits) as usize } else { 4 },
        );
        params.y = self.bind(&mut dispatch, operands, "y", RESULT);
        params.groups = dispatch.groups as u32;
        dispatch.set_params(&params);
        dispatch
    }
}

fn kernel_for(attention: &Attention) -> &'static Kernel {
    let [_, group, tokens, positions] = attention.inner();
    // The kernel for decoding takes more positions at a time, which a short text leaves unused.
    let most_rows = if positions.size > TILES.positions { MOST_DECODED_ROWS } else { MOST_DECODED_ROWS / 2 };
    if group.size * tokens.size <= most_rows { &DECODE } else { &TILES }
}

pub fn is_tiled(attention: &Attention) -> bool {
    std::ptr::eq(kernel_for(attention), &TILES)
}

/// Gives cases with one split of the positions, with a few, and with many. They keep the operands' alignments.
pub fn known_answers(attention: &Attention, operands: &Operands, gpu: &Profile) -> Vec<KnownAnswer> {
    let (kernel, mut gpu) = (kernel_for(attention), gpu.clone());
    gpu.tuning.cores = Some(1024);
    let (tokens, size) = (kernel.rows / 2 + 1, 20 + attention.size % 4);
    let value_size =
        if attention.value_size > VALUE_COLUMNS { VALUE_COLUMNS } else { 0 } + 8 + attention.value_size % 4;
    let cases = [1, 3, 2 * FEW_SPLITS + 1].map(|tiles| {
        let positions = tiles * kernel.positions + 5;
        let sizes = [[tokens, 2, size], [positions, 1, size], [positions, 1, value_size], [1, tokens, positions]];
        let [queries, keys, values, mask] = sizes.map(|sizes| Shape::from_sizes("", &sizes).expect("it is small"));
        let (result, case) =
            Attention::new([&queries, &keys, &values], operands.get(MASK).and(Some(&mask)), Some(0.03), true)
                .expect("the shapes fit");
        let count = |operand: usize| [&queries, &keys, &values, &mask].get(operand).unwrap_or(&&result).count();
        let case = Attention { is_long: attention.is_long, is_plain: attention.is_plain, ..case };
        let operands = operands.resized(&|operand, real| [real.offset % 4, count(operand)]);
        KnownAnswer::new("attention", Rc::new(case), operands, &gpu)
    });
    cases.into()
}

pub fn plan(attention: &Attention, operands: &Operands, gpu: &Profile) -> Plan {
    let ([.., positions], axes, kernel) = (attention.inner(), &attention.axes, kernel_for(attention));
    let (last, mut plan) = (axes.len() - 1, Plan::default());
    let mut largest = Part {
        attention,
        starts: vec![0; axes.len()],
        sizes: axes.iter().map(|axis| axis.size).collect(),
        kernel,
        value_quads: 1 + usize::from(attention.value_size > VALUE_COLUMNS),
        merge_team: 1,
    };
    largest.sizes[..axes.len() - AXES].fill(1);

    // The splits decide the bits, so they follow from the shape and the limits alone.
    let widest = positions.strides.into_iter().fold(1, usize::max);
    let bindable = (gpu.limits.window_bytes() / 4 / widest).max(1);
    let to_fill = gpu.cores() * kernel.on_core / largest.groups();
    let most_splits = (gpu.limits.scratch_bytes() / 4 / (attention.value_size + 2)).max(1);
    let brief = (gpu.kind.first_submit_work() * largest.groups() as u64 / largest.work(1)) as usize;
    let split_length = positions.size.div_ceil(to_fill.max(1)).min(brief).max(positions.size.div_ceil(most_splits));
    let split_length = split_length.max(2 * kernel.positions).next_multiple_of(kernel.positions).min(bindable);
    let splits = positions.size.div_ceil(split_length).max(1);
    if splits > FEW_SPLITS && attention.value_size.div_ceil(LANES / MERGE_TEAM) <= gpu.limits.max_groups() {
        largest.merge_team = MERGE_TEAM;
    }

    largest.sizes[last] = positions.size.min(bindable.min(brief).max(split_length) / split_length * split_length);
    while let Some(axis) = largest.axis_to_halve(splits, gpu) {
        let half = largest.sizes[axis].div_ceil(2);
        largest.sizes[axis] = if half > TILES.rows { half.next_multiple_of(TILES.rows) } else { half };
    }
    let mut part = largest.clone();
    loop {
        for (index, axis) in axes.iter().enumerate() {
            part.sizes[index] = largest.sizes[index].min(axis.size - part.starts[index]);
        }
        plan.push(part.dispatch(operands, split_length, splits, false));
        let unfinished = (0..=last).rfind(|&axis| part.starts[axis] + part.sizes[axis] < axes[axis].size);
        if splits > 1 && unfinished != Some(last) {
            plan.push(part.dispatch(operands, split_length, splits, true));
        }
        let Some(axis) = unfinished else { return plan };
        part.starts[axis] += part.sizes[axis];
        part.starts[axis + 1..].fill(0);
    }
}
