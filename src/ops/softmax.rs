//! exp(x) over the row's sum of those.

use super::operation::{Operands, Operation, required};
use super::rows::{RowParams, Rows};
use crate::core::error::Result;
use crate::core::memory::{Reader, Writer};
use crate::core::shape::Shape;
use crate::core::simd::{decay, lanes, load, map, max, mul, splat, sub, sum};
use crate::kernel::{dispatch::Plan, profile::Profile, uniform::uniform};
use crate::shaders;

pub struct Softmax(Rows);

impl Softmax {
    pub fn new(shape: &Shape) -> Result<Self> {
        Rows::of("softmax", shape).map(Self)
    }
}

/// Makes each value exp(value − peak), where the peak is at least `least`. Gives the peak and the sum.
pub fn exponentiate(row: &mut [f32], least: f32) -> (f32, f64) {
    let (quads, rest) = row.as_chunks();
    let peaks = lanes(quads.iter().fold(splat(least), |peak, quad| max(peak, load(quad))));
    let peak = peaks.iter().chain(rest).fold(least, |peak, &x| if x > peak { x } else { peak });
    map(row, |x| decay(sub(splat(peak), x)));
    (peak, sum(row))
}

pub fn softmax(row: &mut [f32]) {
    let (_, total) = exponentiate(row, f32::MIN);
    let scale = splat(if total == 0.0 { 0.0 } else { (1.0 / total) as f32 });
    map(row, |x| mul(x, scale));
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
        self.0.compute(required(inputs, 0), output, &softmax);
        Ok(())
    }
}
