//! Pure functions from a problem and a device's limits to what must run. Nothing here touches a GPU, so
//! native tests can check any size on any device.

pub mod blocks;
pub mod choice;
pub mod device;
pub mod dispatch;
mod matmul;
pub mod ranges;
pub mod route;
pub mod rows;
pub mod shader;
mod tensor_cores;
pub mod topk;
mod wgsl;

use crate::problem::{A, B, C, Dtype, Op, Problem};
use blocks::Blocks;
use device::DeviceInfo;
use dispatch::{Dispatch, LANES, Plan, Source};
use shader::Kernel;

/// The dispatches for a problem whose operands are in GPU buffers of any size.
pub fn plan(problem: &Problem, device: &DeviceInfo) -> Plan {
    let mut plan = Plan::default();
    for block in Blocks::new(problem, &device.resident_budget(problem)).iter() {
        match block.problem.op {
            Op::Matmul(..) => matmul::plan(&block.problem, device, &mut plan),
            Op::Elementwise(op, _) => {
                let kernel = Kernel::Elementwise { op, scalar: problem.operands[B].is_none() };
                plan.dispatches.push(elementwise(kernel, &block.problem));
            }
        }
    }
    plan
}

fn elementwise(kernel: Kernel, problem: &Problem) -> Dispatch {
    let columns = dispatch::adjacent_columns(problem);
    let mut dispatch = Dispatch::new(kernel, problem, dispatch::quads(problem).div_ceil(LANES));
    dispatch.read(problem, A, columns);
    dispatch.read(problem, B, columns);
    dispatch.write(problem);
    if problem.operands[C].is_some_and(|result| result.dtype == Dtype::F16) {
        dispatch.bind(dispatch::EXTRA_SLOT, Source::OverflowFlag, 0..4);
    }
    dispatch
}
