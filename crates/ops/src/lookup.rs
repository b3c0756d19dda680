//! For each index, a row of a table or a row that is 1 at the index.

use crate::operation::{KnownAnswer, Operands, Operation};
use crate::reduce::MAX_INDEXED;
use crate::rows::Rows;
use std::{ops::Range, rc::Rc};
use tilemul_arithmetic::parts::{CpuParts, PART_ELEMENTS, Threads};
use tilemul_core::dtype::{Dtype, Format, Operand};
use tilemul_core::error::{Result, error};
use tilemul_core::layout::{Axis, Layout, OUTPUT};
use tilemul_core::memory::{LINE, Reader, Writer, required};
use tilemul_core::partition::{Part, Partition, WORK_PER_ELEMENT};
use tilemul_core::shape::{MAX_ELEMENTS, Shape, count};
use tilemul_kernel::dispatch::{Access, Dispatch, LANES, Mode, Plan, Resource};
use tilemul_kernel::profile::Profile;
use tilemul_kernel::shaders;
use tilemul_kernel::uniform::uniform;

const INDICES: usize = 0;
const TABLE: usize = 1;
/// An index from the host may be too large for f32. It comes as its bits plus this, which keeps it a normal float.
pub const INTEGER_BIAS: u32 = 1 << 23;

/// A row may lie anywhere, and waiting for it takes as long as this many multiply-adds.
const CACHE_MISS_COST: u64 = 512;

#[derive(Hash)]
pub struct Lookup {
    method: &'static str,
    /// The table and the result each have this many layers, which all take the same indices.
    layers: usize,
    count: usize,
    /// Each index is under `bound`, and gives `width` values.
    bound: usize,
    width: usize,
    /// They have been checked, and come as `INTEGER_BIAS` says.
    are_integers: bool,
}

impl Lookup {
    /// The result is of `dtype`, which is f32 or else the table's.
    pub fn gather(
        table: &Shape,
        indices: &Shape,
        axis: i64,
        are_integers: bool,
        dtype: Dtype,
    ) -> Result<(Shape, Self)> {
        let axis = table.axis("gather", axis)?;
        let (before, bound, after) = (&table[..axis], table[axis], &table[axis + 1..]);
        let sizes: Vec<_> = [before, indices, after].concat().iter().map(|&size| size as u64).collect();
        let Format { name, block, .. } = *dtype.format();
        let shape = Shape::stored("the result", &sizes, dtype.format().max_elements())?;
        if after.is_empty() && block > 1 {
            return Err(error!(
                InvalidArgument,
                "gather: axis must not be the last with keepDtype, since {name} has blocks along it, but is {axis}"
            ));
        }
        let (layers, width) = (count(before), count(after));
        Self { method: "gather", layers, count: indices.count(), bound, width, are_integers }.with(shape)
    }

    pub fn one_hot(indices: &Shape, depth: u64) -> Result<(Shape, Self)> {
        let shape =
            Shape::new("the result", &indices.iter().map(|&size| size as u64).chain([depth]).collect::<Vec<_>>())?;
        let depth = depth as usize;
        Self { method: "oneHot", layers: 1, count: indices.count(), bound: depth, width: depth, are_integers: false }
            .with(shape)
    }

    fn look_up(&self, part: &Part, layer: usize, inputs: &[Option<Reader>], output: &mut Writer) {
        let (origins, [count, cols, _], mut spare) = (part.layout.origins(layer), part.layout.sizes(), [0.0; LINE]);
        for done in (0..count).step_by(LINE) {
            let line = &mut spare[..LINE.min(count - done)];
            for (&value, row) in required(inputs, INDICES).line(origins[INDICES] + done, 1, line).iter().zip(done..) {
                let index = if self.are_integers { (value.to_bits() - INTEGER_BIAS) as usize } else { value as usize };
                let place = origins[OUTPUT] + row * self.width;
                if !self.are_integers && (index >= self.bound || index as f32 != value) {
                    output.invalid = output.invalid.or(Some(value));
                } else if let Some(table) = &inputs[TABLE] {
                    let start = origins[TABLE] + index * self.width;
                    if output.dtype() != Dtype::F32 {
                        output.copy_blocks(table, start..start + cols, place);
                        continue;
                    }
                    let values = &mut output.floats()[place..][..cols];
                    match values {
                        // Plain loads let the processor wait for several cache misses at once, which calls do not.
                        [value] => *value = table.line(start, 1, &mut [0.0])[0],
                        _ => table.copy(start, 1, values),
                    }
                } else {
                    let values = &mut output.floats()[place..][..cols];
                    bytemuck::fill_zeroes(values);
                    values.get_mut(index.wrapping_sub(part.corner[1])).into_iter().for_each(|one| *one = 1.0);
                }
            }
        }
    }

    fn with(self, shape: Shape) -> Result<(Shape, Self)> {
        let Self { method, count, bound, .. } = self;
        if bound == 0 && count > 0 {
            return Err(error!(
                InvalidArgument,
                "{method}: there must be no indices where the range is empty, but there are {count}"
            ));
        }
        if bound > MAX_ELEMENTS {
            return Err(error!(TooLarge, "{method}: a range of {bound} is over the limit of 2^29 ({MAX_ELEMENTS})"));
        }
        if bound > MAX_INDEXED && !self.are_integers {
            return Err(error!(
                TooLarge,
                "{method}: a range of {bound} is over the limit of 2^24 ({MAX_INDEXED}) for indices in a tensor"
            ));
        }
        Ok((shape, self))
    }
}

uniform! {
    struct Params {
        indices_offset: u32,
        table_offset: u32,
        y_offset: u32,
        start: u32,
        end: u32,
        table_start: u32,
        table_end: u32,
        count: u32,
        first_index: u32,
        bound: u32,
        width: u32,
    }
}

impl Lookup {
    /// Works in units of which a row has `width`. Those are values, or else the bytes of one `plane`.
    fn plan_in(&self, width: usize, plane: Option<usize>, operands: &Operands, gpu: &Profile, plan: &mut Plan) {
        let table = operands.input(TABLE);
        let layer = self.count * width;
        let table_layer = self.bound * width;
        let most = Rows::piece_limit(&gpu.limits, 2);
        let window = gpu.limits.window_bytes() / if plane.is_some() { 1 } else { 4 };
        let mut start = 0;
        while start < self.layers * layer {
            // A piece lies within one layer or is whole layers, so that its indices are one range.
            let (first_layer, layers) = (start / layer, (most / layer).max(1));
            let end = (start + most).min(self.layers.min(first_layer + layers) * layer);
            let indices = start % layer / width..(end - 1) % layer / width + 1;
            let sources = table.map_or(0..1, |_| first_layer * table_layer..end.div_ceil(layer) * table_layer);
            for table_start in sources.clone().step_by(window) {
                let table_end = sources.end.min(table_start.saturating_add(window));
                let work = (end - start) as u64 * 2 * WORK_PER_ELEMENT;
                let kernel = if plane.is_some() { &shaders::LOOKUP_BYTES } else { &shaders::LOOKUP_ROWS };
                // Bytes may start anywhere in a word.
                let span = end - start + plane.map_or(0, |_| 3);
                let mut dispatch = Dispatch::new(kernel, span.div_ceil(4 * LANES), work);
                if self.are_integers {
                    dispatch.shader.link(&shaders::LOOKUP_INTEGERS, "");
                } else {
                    dispatch.shader.link(&shaders::LOOKUP_FLOATS, "");
                    dispatch.bind_error_flag();
                }
                let indices_offset =
                    dispatch.read("indices", operands.input(INDICES), indices.clone(), Access::Elements);
                let [table_offset, y_offset] = match (plane, table) {
                    (Some(plane), Some(table)) => {
                        let within = |operand: Operand, bytes: Range<usize>| {
                            let first = operand.bytes_in(plane, 0..0).start;
                            first + bytes.start..first + bytes.end
                        };
                        let source = within(table.operand, table_start..table_end);
                        [
                            dispatch.bind_range("source", table.resource, Mode::Read, source),
                            dispatch.bind_range(
                                "copy",
                                Resource::Output,
                                Mode::Write,
                                within(operands.output, start..end),
                            ),
                        ]
                    }
                    _ => [
                        dispatch.read("table", table, table_start..table_end, Access::Elements),
                        dispatch.write("y", operands.output(), start..end, Access::Elements),
                    ],
                };
                dispatch.set_params(&Params {
                    indices_offset,
                    table_offset,
                    y_offset,
                    start: start as u32,
                    end: end as u32,
                    table_start: table_start as u32,
                    table_end: table_end as u32,
                    count: self.count as u32,
                    first_index: indices.start as u32,
                    bound: self.bound as u32,
                    width: width as u32,
                });
                plan.push(dispatch);
            }
            start = end;
        }
    }
}

impl Operation for Lookup {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        let mut plan = Plan::default();
        let Format { block, planes, .. } = operands.output.dtype.format();
        if operands.output.dtype == Dtype::F32 {
            self.plan_in(self.width, None, operands, gpu, &mut plan);
            return plan;
        }
        for (plane, bytes) in planes.iter().enumerate() {
            self.plan_in(self.width / block * bytes, Some(plane), operands, gpu, &mut plan);
        }
        plan
    }

    fn takes_tables(&self) -> bool {
        true
    }

    fn known_answers(&self, operands: &Operands, gpu: &Profile) -> Vec<KnownAnswer> {
        let lookup = Self { layers: 3, count: 25, bound: 7, width: 7 * operands.output.dtype.format().block, ..*self };
        let count = |operand| [lookup.count, lookup.layers * lookup.bound * lookup.width].get(operand).copied();
        let operands =
            operands.resized(&|operand, _| [0, count(operand).unwrap_or(lookup.layers * lookup.count * lookup.width)]);
        let mut check = KnownAnswer::new(self.method, Rc::new(lookup), operands, gpu);
        check.samples[INDICES].index_bias = Some(if self.are_integers { INTEGER_BIAS } else { 0 });
        vec![check]
    }

    fn cost(&self) -> u64 {
        (self.layers * self.count) as u64 * (self.width as u64 * 2 * WORK_PER_ELEMENT + CACHE_MISS_COST)
    }

    fn cpu_parts(&self, _: Threads) -> CpuParts<'_> {
        let Self { layers, count, bound, width, .. } = *self;
        let axes = vec![
            Axis::new(layers, &[0, bound.saturating_mul(width)], count * width),
            Axis::new(count, &[1, 0], width),
            Axis::new(width, &[0, 1], 1),
            Axis::UNIT,
        ];
        let grid = Partition::grown(Layout::new(axes, &[true; 2]), &[], &|part| part.outputs() <= PART_ELEMENTS / 2);
        CpuParts::unshared(grid, |part, inputs, output| {
            (0..part.layout.batches()).for_each(|layer| self.look_up(part, layer, inputs, output));
            Ok(())
        })
    }

    fn requirement(&self) -> Option<String> {
        (!self.are_integers)
            .then(|| format!("{}: indices must be whole numbers from 0 to {}", self.method, self.bound - 1))
    }
}
