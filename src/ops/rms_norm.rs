//! x / √(mean of x² + epsilon) · weight, along each row.

use super::operation::{Operands, Operation, required};
use super::rows::{RowParams, Rows, combine_columns, divide, sum_of_squares};
use crate::core::error::Result;
use crate::core::memory::{Reader, Writer};
use crate::core::shape::Shape;
use crate::kernel::dispatch::{Access, Plan};
use crate::kernel::{profile::Profile, uniform::uniform};
use crate::shaders;

const WEIGHT: usize = 1;

pub struct RmsNorm {
    rows: Rows,
    epsilon: f32,
}

impl RmsNorm {
    pub fn new(x: &Shape, weight: Option<&Shape>, epsilon: f32) -> Result<Self> {
        let rows = Rows::of("rmsNorm", x)?;
        rows.check_one_row("rmsNorm: weight", weight)?;
        Ok(Self { rows, epsilon })
    }
}

uniform! {
    struct Params { rows: RowParams, weight_offset: u32, root_epsilon: f32 }
}

impl Operation for RmsNorm {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        self.rows.plan(&shaders::RMS_NORM, operands, &gpu.limits, &|dispatch, rows, cols| {
            let weight_offset = dispatch.read("weight", operands.input(WEIGHT), cols, Access::Elements);
            dispatch.set_params(&Params { rows, weight_offset, root_epsilon: self.epsilon.sqrt() });
        })
    }

    fn compute(&self, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        self.rows.compute(required(inputs, 0), output, &|row| {
            divide(row, (sum_of_squares(row) / row.len() as f64 + f64::from(self.epsilon)).sqrt());
            combine_columns(row, &inputs[WEIGHT], |x, weight| x * weight);
        });
        Ok(())
    }
}
