//! exp(x) over the row's sum of those.

use crate::operation::{KnownAnswer, Operands, Operation};
use crate::rows::cpu::{Pass, RowKernel, reciprocal};
use crate::rows::{RowParams, Rows};
use tilemul_arithmetic::job::Kind;
use tilemul_arithmetic::parts::{CpuParts, Threads};
use tilemul_core::error::Result;
use tilemul_core::shape::Shape;
use tilemul_core::simd::{decay, lanes, load, map, max, scale, splat, sub, sum};
use tilemul_kernel::dispatch::Plan;
use tilemul_kernel::profile::Profile;
use tilemul_kernel::shaders;
use tilemul_kernel::uniform::uniform;

#[derive(Hash)]
pub struct Softmax(Rows);

impl Softmax {
    pub fn new(shape: &Shape) -> Result<Self> {
        Rows::of("softmax", shape).map(Self)
    }
}

/// Gives the largest value that is not NaN, or `least` if that is larger.
pub fn peak(values: &[f32], least: f32) -> f32 {
    let (quads, rest) = values.as_chunks();
    let peaks = lanes(quads.iter().fold(splat(least), |peak, quad| max(peak, load(quad))));
    peaks.iter().chain(rest).fold(least, |peak, &x| if x > peak { x } else { peak })
}

/// Makes each value exp(value − peak), and gives their sum.
pub fn exponentiate(values: &mut [f32], peak: f32) -> f64 {
    map(values, |x| decay(sub(splat(peak), x)));
    sum(values)
}

const PASSES: [Pass; 3] = [
    |values, [most, _], row| *most = peak(values, if row.is_start { f32::MIN } else { *most as f32 }).into(),
    |values, [most, total], _| *total += exponentiate(values, *most as f32),
    |values, [_, total], _| scale(values, reciprocal(*total) as f32),
];

pub fn kernel() -> RowKernel {
    RowKernel::new(&PASSES, 0.0, Some(Kind::Softmax))
}

uniform! {
    struct Params { rows: RowParams }
}

impl Operation for Softmax {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        self.0
            .plan(&shaders::SOFTMAX, operands, &gpu.limits, &|dispatch, rows, _| dispatch.set_params(&Params { rows }))
    }

    fn known_answers(&self, operands: &Operands, gpu: &Profile) -> Vec<KnownAnswer> {
        self.0.known_answers("softmax", operands, gpu, Self)
    }

    fn cost(&self) -> u64 {
        self.0.cost()
    }

    fn cpu_parts(&self, threads: Threads) -> CpuParts<'_> {
        self.0.cpu_parts(kernel(), threads)
    }

    fn takes_residual(&self) -> bool {
        true
    }
}
