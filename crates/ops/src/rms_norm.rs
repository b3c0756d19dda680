//! x / √(mean of x² + epsilon) · weight, along each row.

use crate::operation::{KnownAnswer, Operands, Operation};
use crate::rows::cpu::{Pass, RowKernel, reciprocal};
use crate::rows::{RowParams, Rows, WEIGHT};
use tilemul_arithmetic::parts::{CpuParts, Threads};
use tilemul_core::error::Result;
use tilemul_core::key::Scalar;
use tilemul_core::shape::Shape;
use tilemul_core::simd::doubles::{rescale, sum_of_squares};
use tilemul_kernel::dispatch::{Access, Plan};
use tilemul_kernel::profile::Profile;
use tilemul_kernel::shaders;
use tilemul_kernel::uniform::uniform;

#[derive(Hash)]
pub struct RmsNorm {
    rows: Rows,
    epsilon: Scalar,
}

impl RmsNorm {
    pub fn new(x: &Shape, weight: Option<&Shape>, epsilon: f32) -> Result<Self> {
        let rows = Rows::of("rmsNorm", x)?;
        rows.check_one_row("rmsNorm: weight", weight)?;
        Ok(Self { rows, epsilon: Scalar(epsilon) })
    }
}

const PASSES: [Pass; 2] = [
    |values, [squares, _], _| *squares += sum_of_squares(values, 0.0),
    |values, [squares, _], row| rescale(values, 0.0, reciprocal((*squares / row.length + row.epsilon).sqrt())),
];

uniform! {
    struct Params { rows: RowParams, weight_offset: u32, root_epsilon: f32 }
}

impl Operation for RmsNorm {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        self.rows.plan(&shaders::RMS_NORM, operands, &gpu.limits, &|dispatch, rows, cols| {
            let weight_offset = dispatch.read("weight", operands.input(WEIGHT), cols, Access::Elements);
            dispatch.set_params(&Params { rows, weight_offset, root_epsilon: self.epsilon.0.sqrt() });
        })
    }

    fn known_answers(&self, operands: &Operands, gpu: &Profile) -> Vec<KnownAnswer> {
        self.rows.known_answers("rmsNorm", operands, gpu, |rows| Self { rows, epsilon: Scalar(0.5) })
    }

    fn cost(&self) -> u64 {
        self.rows.cost()
    }

    fn cpu_parts(&self, threads: Threads) -> CpuParts<'_> {
        self.rows.cpu_parts(RowKernel::new(&PASSES, self.epsilon.0, None), threads)
    }

    fn takes_residual(&self) -> bool {
        true
    }
}
