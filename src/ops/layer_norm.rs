//! (x − mean) / √(variance + epsilon) · weight + bias, along each row.

use super::operation::{Operands, Operation, required};
use super::rows::{RowParams, Rows, combine_columns};
use crate::core::error::Result;
use crate::core::memory::{Reader, Writer};
use crate::core::shape::Shape;
use crate::kernel::dispatch::{Access, Plan};
use crate::kernel::{profile::Profile, uniform::uniform};
use crate::shaders;

const WEIGHT: usize = 1;
const BIAS: usize = 2;

pub struct LayerNorm {
    rows: Rows,
    epsilon: f32,
}

impl LayerNorm {
    pub fn new(x: &Shape, weight: Option<&Shape>, bias: Option<&Shape>, epsilon: f32) -> Result<Self> {
        let rows = Rows::of("layerNorm", x)?;
        rows.check_one_row("layerNorm: weight", weight)?;
        rows.check_one_row("layerNorm: bias", bias)?;
        Ok(Self { rows, epsilon })
    }
}

uniform! {
    struct Params { rows: RowParams, weight_offset: u32, bias_offset: u32, root_epsilon: f32 }
}

impl Operation for LayerNorm {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        self.rows.plan(&shaders::LAYER_NORM, operands, &gpu.limits, &|dispatch, rows, cols| {
            let weight_offset = dispatch.read("weight", operands.input(WEIGHT), cols.clone(), Access::Elements);
            let bias_offset = dispatch.read("bias", operands.input(BIAS), cols, Access::Elements);
            dispatch.set_params(&Params { rows, weight_offset, bias_offset, root_epsilon: self.epsilon.sqrt() });
        })
    }

    fn compute(&self, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        self.rows.compute(required(inputs, 0), output, &|row| {
            let count = row.len() as f64;
            let mean = row.iter().map(|&x| f64::from(x)).sum::<f64>() / count;
            let squares: f64 = row.iter().map(|&x| f64::from(x) - mean).map(|deviation| deviation * deviation).sum();
            let divisor = (squares / count + f64::from(self.epsilon)).sqrt();
            let scale = if divisor == 0.0 { 0.0 } else { 1.0 / divisor };
            row.iter_mut().for_each(|x| *x = ((f64::from(*x) - mean) * scale) as f32);
            combine_columns(row, &inputs[WEIGHT], |x, weight| x * weight);
            combine_columns(row, &inputs[BIAS], |x, bias| x + bias);
        });
        Ok(())
    }
}
