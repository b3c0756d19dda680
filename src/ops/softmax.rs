//! exp(x) over the row's sum of those.

use super::operation::{Operands, Operation, required};
use super::rows::{RowParams, Rows};
use crate::core::error::Result;
use crate::core::memory::{Reader, Writer};
use crate::core::shape::Shape;
use crate::core::simd::{add, decay, lanes, load, map, max, mul, splat, sub};
use crate::kernel::{dispatch::Plan, profile::Profile, uniform::uniform};
use crate::shaders;

pub struct Softmax(Rows);

impl Softmax {
    pub fn new(shape: &Shape) -> Result<Self> {
        Rows::of("softmax", shape).map(Self)
    }
}

/// Quads are added in f32 over short stretches only, so that the error does not grow with the row.
fn sum(values: &[f32]) -> f64 {
    let ((quads, rest), widened) = (values.as_chunks(), |&x: &f32| f64::from(x));
    let stretches =
        quads.chunks(64).map(|quads| lanes(quads.iter().fold(splat(0.0), |sum, quad| add(sum, load(quad)))));
    stretches.fold(rest.iter().map(widened).sum(), |sum, lanes| sum + lanes.iter().map(widened).sum::<f64>())
}

pub fn softmax(row: &mut [f32]) {
    let (quads, rest) = row.as_chunks();
    let peaks = lanes(quads.iter().fold(splat(f32::MIN), |peak, quad| max(peak, load(quad))));
    let peak = splat(peaks.iter().chain(rest).fold(f32::MIN, |peak, &x| if x > peak { x } else { peak }));
    map(row, |x| decay(sub(peak, x)));
    let total = sum(row);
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
