use crate::generate::{problem, product, seeded, size};
use proptest::prelude::*;
use tilemul::plan::blocks::{Blocks, Budget, work};
use tilemul::plan::device::{Class, DeviceInfo};
use tilemul::plan::ranges::{CopyRanges, packed};
use tilemul::problem::{A, B, BIAS, C, Op, Problem};

/// The element of each operand at every point of the work.
fn points(problem: &Problem) -> Vec<[usize; 4]> {
    problem.axes.iter().fold(vec![[A, B, BIAS, C].map(|operand| problem.offset(operand))], |points, axis| {
        let along =
            |point: [usize; 4]| (0..axis.size).map(move |step| [0, 1, 2, 3].map(|i| point[i] + step * axis.strides[i]));
        points.into_iter().flat_map(along).collect()
    })
}

fn budget() -> impl Strategy<Value = Budget> {
    (any::<bool>(), size(11), size(11), size(6), size(18), 0..5usize).prop_map(
        |(packed, elements, outputs, depth, work, batch_axes)| Budget {
            packed,
            elements,
            outputs,
            depth,
            work: work as u64 + 128,
            batch_axes,
        },
    )
}

fn small_problem() -> impl Strategy<Value = Problem> {
    problem(5).prop_filter("too slow", |problem| problem.multiply_adds() < 30_000)
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn blocks_do_each_multiply_add_once_and_finish_each_result_once(whole in small_problem(), budget in budget()) {
        let (mut done, mut open, mut finished) = (Vec::new(), None, Vec::new());
        for block in Blocks::new(&whole, &budget).iter() {
            let points = points(&block.problem);
            done.extend(points.iter().map(|point| [point[A], point[B], point[C]]));
            let results = CopyRanges::of(&block.problem, C);
            prop_assert_eq!(open.take(), (!block.first).then(|| results.clone()));
            if let Op::Matmul(epilogue, _) = block.problem.op {
                prop_assert_eq!(epilogue.accumulate, !block.first);
                prop_assert_eq!(epilogue.beta != 0.0, block.last && whole.operands[BIAS].is_some());
            }
            if block.last {
                let mut own: Vec<_> = points.iter().map(|point| [point[C], point[BIAS]]).collect();
                own.dedup();
                finished.extend(own);
            } else {
                open = Some(results);
            }
        }
        let mut wanted: Vec<_> = points(&whole).iter().map(|point| [point[A], point[B], point[C]]).collect();
        let mut results: Vec<_> = points(&whole).iter().map(|point| [point[C], point[BIAS]]).collect();
        results.dedup();
        wanted.sort();
        done.sort();
        finished.sort();
        prop_assert_eq!(done, wanted);
        prop_assert_eq!(finished, results);
    }

    #[test]
    fn blocks_keep_to_their_budget(whole in small_problem(), budget in budget()) {
        for block in Blocks::new(&whole, &budget).iter().map(|block| block.problem) {
            for operand in 0..4 {
                let extent = if budget.packed { block.elements(operand) } else { block.span(operand) };
                prop_assert!(extent <= budget.elements);
            }
            prop_assert!(block.outputs() <= budget.outputs && block.mnk()[2].size <= budget.depth && work(&block) <= budget.work);
            prop_assert!(block.batch().iter().rev().skip(budget.batch_axes).all(|axis| axis.size == 1));
        }
    }

    #[test]
    fn a_packed_block_sees_the_same_elements(whole in small_problem(), budget in budget(), chunk in size(6)) {
        for block in Blocks::new(&whole, &budget).iter().map(|block| block.problem).take(50) {
            for operand in (0..4).filter(|&operand| block.operands[operand].is_some()) {
                let runs = CopyRanges::of(&block, operand);
                let mut dense = Vec::new();
                for first in (0..runs.elements()).step_by(chunk) {
                    let stretches = runs.within(first..runs.elements().min(first + chunk));
                    dense.extend(stretches.flat_map(|(place, start)| start..start + place.len()));
                }
                prop_assert_eq!(dense.len(), block.elements(operand));
                for (original, copy) in points(&block).iter().zip(points(&packed(&block))) {
                    prop_assert_eq!(dense[copy[operand]], original[operand]);
                }
            }
        }
    }
}

#[test]
fn copying_grows_no_faster_than_the_work() {
    let copied_per_multiply_add = |size| {
        let whole = product(size, size, size);
        let blocks = Blocks::new(&whole, &DeviceInfo::new(Class::Large).streamed_budget(&whole));
        blocks.iter().map(|block| block.problem.total_elements()).sum::<u64>() as f64 / whole.multiply_adds() as f64
    };
    assert!(copied_per_multiply_add(16384) <= copied_per_multiply_add(7605));
}
