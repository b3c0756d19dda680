//! exp(x) over the row's sum of those.

use super::operation::{Operands, Operation, required};
use super::rows::{RowParams, Rows, divide};
use crate::core::error::Result;
use crate::core::memory::{Reader, Writer};
use crate::core::shape::Shape;
use crate::kernel::{dispatch::Plan, profile::Profile, uniform::uniform};
use crate::shaders;

pub struct Softmax(Rows);

impl Softmax {
    pub fn new(shape: &Shape) -> Result<Self> {
        Rows::of("softmax", shape).map(Self)
    }
}

uniform! {
    struct Params { rows: RowParams }
}

impl Operation for Softmax {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        self.0
            .plan(&shaders::SOFTMAX, operands, &gpu.limits, &|dispatch, rows, _| dispatch.set_params(&Params { rows }))
    }

    fn compute(&self, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        self.0.compute(required(inputs, 0), output, &|row| {
            let peak = row.iter().fold(f32::MIN, |peak, &x| if x > peak { x } else { peak });
            row.iter_mut().for_each(|x| *x = libm::expf(*x - peak));
            divide(row, row.iter().map(|&x| f64::from(x)).sum());
        });
        Ok(())
    }
}
