use crate::generate::{product, seeded, size, strided};
use proptest::prelude::*;
use tilemul::core::blocks::{Blocks, Budget, work};
use tilemul::core::layout::Layout;
use tilemul::core::ranges::{CopyRanges, packed};
use tilemul::kernel::profile::{Kind, Profile};
use tilemul::ops::matmul::{A, B, BIAS, C};

/// The element of each operand at every point of the work.
fn points(layout: &Layout) -> Vec<[usize; 4]> {
    layout.axes.iter().fold(vec![[A, B, BIAS, C].map(|operand| layout.offset(operand))], |points, axis| {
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

fn small_layout() -> impl Strategy<Value = Layout> {
    strided(5)
        .prop_map(|(_, operation)| operation.layout().clone())
        .prop_filter("too slow", |layout| layout.multiply_adds() < 30_000)
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn blocks_do_each_multiply_add_once_and_finish_each_result_once(whole in small_layout(), budget in budget()) {
        let (mut done, mut open, mut finished) = (Vec::new(), None, Vec::new());
        for block in Blocks::new(&whole, &budget).iter() {
            let points = points(&block.layout);
            done.extend(points.iter().map(|point| [point[A], point[B], point[C]]));
            let results = CopyRanges::of(&block.layout, C);
            prop_assert_eq!(open.take(), (!block.first).then(|| results.clone()));
            prop_assert_eq!(block.layout.offsets[BIAS].is_some(), block.last && whole.offsets[BIAS].is_some());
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
    fn blocks_keep_to_their_budget(whole in small_layout(), budget in budget()) {
        for block in Blocks::new(&whole, &budget).iter().map(|block| block.layout) {
            for operand in 0..4 {
                let extent = if budget.packed { block.elements(operand) } else { block.span(operand) };
                prop_assert!(extent <= budget.elements);
            }
            prop_assert!(block.outputs() <= budget.outputs && block.mnk()[2].size <= budget.depth && work(&block) <= budget.work);
            prop_assert!(block.batch().iter().rev().skip(budget.batch_axes).all(|axis| axis.size == 1));
        }
    }

    #[test]
    fn a_packed_block_sees_the_same_elements(whole in small_layout(), budget in budget(), chunk in size(6)) {
        for block in Blocks::new(&whole, &budget).iter().map(|block| block.layout).take(50) {
            for operand in (0..4).filter(|&operand| block.offsets[operand].is_some()) {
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
        let whole = product(size, size, size).layout;
        let blocks = Blocks::new(&whole, &Profile::new(Kind::Computer).limits.streamed_budget());
        blocks.iter().map(|block| block.layout.total_elements()).sum::<u64>() as f64 / whole.multiply_adds() as f64
    };
    assert!(copied_per_multiply_add(16384) <= copied_per_multiply_add(7605));
}
