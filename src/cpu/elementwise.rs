//! Copies, sums and products through any strides.

use super::memory::{LINE, Source, Target};
use super::simd::combine;
use crate::problem::{A, B, C, Elementwise, Op, Problem};

/// Returns whether a finite value overflowed an f16 result.
pub fn run(problem: &Problem, a: Source, b: Source, mut result: Target) -> bool {
    let Op::Elementwise(op, scalar) = problem.op else { return false };
    let [m, n, _] = problem.mnk();
    let (mut spare_a, mut spare_b) = ([0.0; LINE], [scalar; LINE]);
    let mut overflowed = false;
    for batch in 0..problem.batches() {
        let origins = problem.origins(batch);
        for row in 0..m.size {
            for col in (0..n.size).step_by(LINE) {
                let count = LINE.min(n.size - col);
                let at = |operand: usize| origins[operand] + row * m.strides[operand] + col * n.strides[operand];
                let left = a.line(at(A), n.strides[A], &mut spare_a[..count]);
                let right = match problem.operands[B] {
                    Some(_) => b.line(at(B), n.strides[B], &mut spare_b[..count]),
                    None => &spare_b[..count],
                };
                match &mut result {
                    Target::F32(c) if op != Elementwise::Copy => {
                        combine(&mut c[at(C)..at(C) + count], left, right, op == Elementwise::Mul);
                    }
                    // Arithmetic always gives f32.
                    result => overflowed |= result.write(at(C), left),
                }
            }
        }
    }
    overflowed
}
