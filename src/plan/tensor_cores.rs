//! Products at reduced precision: both operands are measured, scaled and packed as f16, then multiplied.

use super::choice::Method;
use super::device::DeviceInfo;
use super::dispatch::{Dispatch, EXTRA_SLOT, Plan};
use super::shader::Kernel;
use crate::problem::{A, B, C, Op, Precision, Problem};

pub const TILE: usize = 128;
/// The lines, and the steps of 16 along k, that a workgroup of `shaders/tensor_pack.wgsl` takes.
const PACK_LINES: usize = 64;
const PACK_STEPS: usize = 8;
const MAGNITUDES: usize = 2;

/// How many f16 stand for one value: none at full precision.
fn parts(problem: &Problem) -> usize {
    match problem.op {
        Op::Matmul(_, Precision::Medium) => 1,
        Op::Matmul(_, Precision::High) => 2,
        _ => 0,
    }
}

/// Tensor cores truncate as they add, so their error grows with k itself and not with its root. Longer
/// sums are finished in f32.
pub fn max_depth(problem: &Problem, device: &DeviceInfo) -> usize {
    match parts(problem) {
        1 if device.tensor_cores && (pays(problem) || device.forced.is_some()) => 16384,
        2 if device.tensor_cores && (pays(problem) || device.forced.is_some()) => 4096,
        _ => usize::MAX,
    }
}

fn padded_lines(problem: &Problem, operand: usize) -> u64 {
    problem.batches() as u64 * problem.mnk()[operand].size.next_multiple_of(TILE) as u64
}

fn steps(problem: &Problem) -> usize {
    problem.mnk()[2].size.div_ceil(32) * 2
}

fn packed_bytes(problem: &Problem, operand: usize) -> u64 {
    padded_lines(problem, operand).saturating_mul(steps(problem) as u64 * 32 * parts(problem) as u64)
}

pub fn can_run(problem: &Problem, device: &DeviceInfo) -> bool {
    let fits = |operand| {
        let bytes = packed_bytes(problem, operand);
        bytes > 0 && bytes <= device.scratch_bytes() as u64 && bytes / 4096 <= device.max_groups() as u64
    };
    device.tensor_cores && fits(A) && fits(B) && problem.mnk()[2].size <= max_depth(problem, device)
}

/// Whether the product is large enough to earn back the packing, and to fill the cores without split-k.
pub fn pays(problem: &Problem) -> bool {
    let [m, n, k] = problem.mnk().map(|axis| axis.size);
    let least = 256 * parts(problem);
    m.min(n).min(k) >= least && problem.outputs() >= least * 4096
}

pub fn plan(problem: &Problem, plan: &mut Plan) {
    let parts = parts(problem);
    let a_lines = padded_lines(problem, A) as usize;
    let magnitude_bytes = (a_lines + padded_lines(problem, B) as usize) * 4;
    let mut product = Dispatch::new(Kernel::Mma { parts }, problem, Method::TensorCores.groups(problem));

    for (operand, lines) in [(A, problem.clone()), (B, problem.transposed())] {
        let bytes = packed_bytes(problem, operand) as usize;
        let splits = steps(problem).div_ceil(PACK_STEPS);
        for parts in [0, parts] {
            let groups = padded_lines(problem, operand) as usize / PACK_LINES * splits;
            let mut pack = Dispatch::new(Kernel::MmaPack { parts }, &lines, groups);
            pack.read(&lines, A, Some(lines.axes.len() - 1));
            pack.params.n = pack.params.m.next_multiple_of(TILE);
            (pack.params.splits, pack.params.split_length) = (splits, steps(problem));
            pack.params.operands[B].offset = operand * a_lines;
            pack.clear = (operand == A && parts == 0).then_some(MAGNITUDES);
            pack.work = 0;
            plan.bind_scratch(&mut pack, C, operand, bytes);
            plan.bind_scratch(&mut pack, EXTRA_SLOT, MAGNITUDES, magnitude_bytes);
            if operand == B {
                pack.swap_sources();
            }
            plan.dispatches.push(pack);
        }
        plan.bind_scratch(&mut product, operand, operand, bytes);
    }
    plan.bind_scratch(&mut product, EXTRA_SLOT, MAGNITUDES, magnitude_bytes);
    product.finish(problem);
    plan.dispatches.push(product);
}
