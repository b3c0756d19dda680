//! The wasm SIMD twin of each GPU kernel.

mod elementwise;
mod epilogue;
mod gemm;
mod gemv;
pub mod memory;
pub mod rows;
mod simd;

use crate::core::error::Result;
use crate::plan::choice::{gemv_name, is_gemv};
use crate::problem::{A, B, BIAS, C, Op, Problem};
use memory::{Source, Target};

/// What `explain` says.
pub fn kernel_name(problem: &Problem) -> &'static str {
    if is_gemv(problem) { gemv_name(problem) } else { "tiled-3x12" }
}

/// Returns whether a finite value overflowed an f16 result.
pub fn run(problem: &Problem, inputs: [Source; 3], mut result: Target) -> Result<bool> {
    if problem.outputs() == 0 {
        return Ok(false);
    }
    let (Op::Matmul(options, _), Target::F32(c)) = (problem.op, &mut result) else {
        return Ok(elementwise::run(problem, inputs[A], inputs[B], result));
    };
    if !options.accumulate {
        c[problem.offset(C)..][..problem.outputs()].fill(0.0);
    }
    if is_gemv(problem) {
        gemv::accumulate(problem, inputs[A], inputs[B], c);
    } else {
        gemm::accumulate(problem, inputs[A], inputs[B], c)?;
    }
    epilogue::apply(problem, options, inputs[BIAS], c);
    Ok(false)
}
