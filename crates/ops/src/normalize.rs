//! Scales each row to unit length.

use crate::operation::{KnownAnswer, Operands, Operation};
use crate::rows::cpu::{Pass, RowKernel, reciprocal};
use crate::rows::{RowParams, Rows};
use tilemul_arithmetic::parts::{CpuParts, Threads};
use tilemul_core::error::Result;
use tilemul_core::shape::Shape;
use tilemul_core::simd::doubles::{rescale, sum_of_squares};
use tilemul_kernel::dispatch::Plan;
use tilemul_kernel::profile::Profile;
use tilemul_kernel::shaders;
use tilemul_kernel::uniform::uniform;

#[derive(Hash)]
pub struct Normalize(Rows);

impl Normalize {
    pub fn new(shape: &Shape) -> Result<Self> {
        Rows::of("normalize", shape).map(Self)
    }
}

const PASSES: [Pass; 2] = [
    |values, [squares, _], _| *squares += sum_of_squares(values, 0.0),
    |values, [squares, _], _| rescale(values, 0.0, reciprocal(squares.sqrt())),
];

uniform! {
    struct Params { rows: RowParams }
}

impl Operation for Normalize {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        self.0.plan(&shaders::NORMALIZE, operands, &gpu.limits, &|dispatch, rows, _| {
            dispatch.set_params(&Params { rows })
        })
    }

    fn known_answers(&self, operands: &Operands, gpu: &Profile) -> Vec<KnownAnswer> {
        self.0.known_answers("normalize", operands, gpu, Self)
    }

    fn cost(&self) -> u64 {
        self.0.cost()
    }

    fn cpu_parts(&self, threads: Threads) -> CpuParts<'_> {
        self.0.cpu_parts(RowKernel::new(&PASSES, 0.0, None), threads)
    }

    fn takes_residual(&self) -> bool {
        true
    }
}
