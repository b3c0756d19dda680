//! Scales each row to unit length.

use super::operation::{Operands, Operation, required};
use super::rows::{RowParams, Rows, divide, sum_of_squares};
use crate::core::error::Result;
use crate::core::memory::{Reader, Writer};
use crate::core::shape::Shape;
use crate::kernel::{dispatch::Plan, profile::Profile, uniform::uniform};
use crate::shaders;

pub struct Normalize(Rows);

impl Normalize {
    pub fn new(shape: &Shape) -> Result<Self> {
        Rows::of("normalize", shape).map(Self)
    }
}

uniform! {
    struct Params { rows: RowParams }
}

impl Operation for Normalize {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        self.0.plan(&shaders::NORMALIZE, operands, &gpu.limits, &|dispatch, rows, _| {
            dispatch.set_params(&Params { rows })
        })
    }

    fn compute(&self, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        self.0.compute(required(inputs, 0), output, &|row| divide(row, sum_of_squares(row).sqrt()));
        Ok(())
    }
}
