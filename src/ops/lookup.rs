//! For each index, a row of a table or a row that is 1 at the index.

use super::operation::{Operands, Operation, required};
use super::reduce::MAX_INDEXED;
use super::rows::Rows;
use crate::core::blocks::WORK_PER_ELEMENT;
use crate::core::error::{Result, error};
use crate::core::memory::{LINE, Reader, Writer};
use crate::core::shape::{Shape, count};
use crate::kernel::dispatch::{Access, Dispatch, LANES, Plan, Resource};
use crate::kernel::{profile::Profile, uniform::uniform};
use crate::shaders;

const INDICES: usize = 0;
const TABLE: usize = 1;
/// An index from the host may be too large for f32. It comes as its bits plus this, which keeps it a normal float.
pub const INTEGER_BIAS: u32 = 1 << 23;

pub struct Lookup {
    method: &'static str,
    count: usize,
    /// Each index is under `bound`, and gives `width` values.
    bound: usize,
    width: usize,
    /// They have been checked, and come as `INTEGER_BIAS` says.
    are_integers: bool,
}

impl Lookup {
    pub fn gather(table: &Shape, indices: &Shape, are_integers: bool) -> Result<(Shape, Self)> {
        table.axis("gather", 0)?;
        let shape = Shape::from_sizes("the result", &[indices, &table[1..]].concat())?;
        Self { method: "gather", count: indices.count(), bound: table[0], width: count(&table[1..]), are_integers }
            .with(shape)
    }

    pub fn one_hot(indices: &Shape, depth: u64) -> Result<(Shape, Self)> {
        let shape =
            Shape::new("the result", &indices.iter().map(|&size| size as u64).chain([depth]).collect::<Vec<_>>())?;
        let depth = depth as usize;
        Self { method: "oneHot", count: indices.count(), bound: depth, width: depth, are_integers: false }.with(shape)
    }

    fn with(self, shape: Shape) -> Result<(Shape, Self)> {
        let Self { method, count, bound, .. } = self;
        if bound == 0 && count > 0 {
            return Err(error!(
                InvalidArgument,
                "{method}: there must be no indices where the range is empty, but there are {count}"
            ));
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
        bound: u32,
        width: u32,
    }
}

impl Operation for Lookup {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        let (table, length, mut plan) = (operands.input(TABLE), self.count * self.width, Plan::default());
        let (most, window) = (Rows::piece_limit(&gpu.limits, 2), gpu.limits.window_bytes() / 4);
        let table_length = table.map_or(1, |_| self.bound * self.width);
        for start in (0..length).step_by(most) {
            let end = length.min(start + most);
            for table_start in (0..table_length).step_by(window) {
                let table_end = table_length.min(table_start + window);
                let work = (end - start) as u64 * 2 * WORK_PER_ELEMENT;
                let kernel = if self.are_integers { &shaders::LOOKUP_INTEGERS } else { &shaders::LOOKUP_FLOATS };
                let mut dispatch = Dispatch::new(kernel, (end - start).div_ceil(4 * LANES), work);
                if !self.are_integers {
                    dispatch.bind("refused", Resource::Refusal, 4);
                }
                let indices = start / self.width..end.div_ceil(self.width);
                let params = Params {
                    indices_offset: dispatch.read("indices", operands.input(INDICES), indices, Access::Elements),
                    table_offset: dispatch.read("table", table, table_start..table_end, Access::Elements),
                    y_offset: dispatch.write("y", operands.output(), start..end, Access::Elements),
                    start: start as u32,
                    end: end as u32,
                    table_start: table_start as u32,
                    table_end: table_end as u32,
                    bound: self.bound as u32,
                    width: self.width as u32,
                };
                dispatch.set_params(&params);
                plan.push(dispatch);
            }
        }
        plan
    }

    fn compute(&self, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        let (mut spare, mut refused) = ([0.0; LINE], None);
        let mut rows = output.floats().chunks_mut(self.width);
        for start in (0..self.count).step_by(LINE) {
            let values = required(inputs, INDICES).line(start, 1, &mut spare[..LINE.min(self.count - start)]);
            for (&value, row) in values.iter().zip(&mut rows) {
                let index = if self.are_integers { (value.to_bits() - INTEGER_BIAS) as usize } else { value as usize };
                if !self.are_integers && (index >= self.bound || index as f32 != value) {
                    refused = refused.or(Some(value));
                } else if let Some(table) = &inputs[TABLE] {
                    table.copy(index * self.width, 1, row);
                } else {
                    row.fill(0.0);
                    row[index] = 1.0;
                }
            }
        }
        output.refused = refused;
        Ok(())
    }

    fn demand(&self) -> Option<String> {
        (!self.are_integers)
            .then(|| format!("{}: indices must be whole numbers from 0 to {}", self.method, self.bound - 1))
    }
}
