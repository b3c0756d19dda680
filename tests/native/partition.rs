use crate::generate::{product, seeded, size, strided};
use proptest::prelude::*;
use tilemul_arithmetic::product::{A, B, BIAS, C};
use tilemul_core::layout::{Layout, OPERANDS};
use tilemul_core::partition::{Budget, Partition, work};
use tilemul_core::ranges::{CopyRanges, packed};
use tilemul_kernel::profile::{Kind, Profile};

/// The element of each operand at every point of the work.
fn points(layout: &Layout) -> Vec<[usize; OPERANDS]> {
    layout.axes.iter().fold(vec![std::array::from_fn(|operand| layout.offset(operand))], |points, axis| {
        let along = |point: [usize; OPERANDS]| {
            (0..axis.size).map(move |step| std::array::from_fn(|i| point[i] + step * axis.strides[i]))
        };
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
    fn parts_do_each_multiply_add_once_and_finish_each_result_once(whole in small_layout(), budget in budget()) {
        let (mut done, mut open, mut finished) = (Vec::new(), None, Vec::new());
        for part in Partition::new(&whole, &budget).iter() {
            let points = points(&part.layout);
            done.extend(points.iter().map(|point| [point[A], point[B], point[C]]));
            let results = CopyRanges::of(&part.layout, C);
            prop_assert_eq!(open.take(), (!part.first).then(|| results.clone()));
            prop_assert_eq!(part.layout.offsets[BIAS].is_some(), part.last && whole.offsets[BIAS].is_some());
            if part.last {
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
    fn parts_keep_to_their_budget(whole in small_layout(), budget in budget()) {
        for part in Partition::new(&whole, &budget).iter().map(|part| part.layout) {
            for operand in part.operands() {
                let extent = if budget.packed { part.elements(operand) } else { part.span(operand) };
                prop_assert!(extent <= budget.elements);
            }
            prop_assert!(part.outputs() <= budget.outputs && part.mnk()[2].size <= budget.depth && work(&part) <= budget.work);
            prop_assert!(part.batch().iter().rev().skip(budget.batch_axes).all(|axis| axis.size == 1));
        }
    }

    #[test]
    fn a_packed_part_sees_the_same_elements(whole in small_layout(), budget in budget(), chunk in size(6)) {
        for part in Partition::new(&whole, &budget).iter().map(|part| part.layout).take(50) {
            for operand in part.operands() {
                let runs = CopyRanges::of(&part, operand);
                let mut dense = Vec::new();
                for first in (0..runs.elements()).step_by(chunk) {
                    let stretches = runs.within(first..runs.elements().min(first + chunk));
                    dense.extend(stretches.flat_map(|(place, start)| start..start + place.len()));
                }
                prop_assert_eq!(dense.len(), part.elements(operand));
                for (original, copy) in points(&part).iter().zip(points(&packed(&part))) {
                    prop_assert_eq!(dense[copy[operand]], original[operand]);
                }
            }
        }
    }
}

#[test]
fn copying_grows_no_faster_than_the_work() {
    let copied_per_multiply_add = |size| {
        let whole = product(size, size, size).product.layout;
        let parts = Partition::new(&whole, &Profile::new(Kind::Computer).limits.streamed_budget());
        parts.iter().map(|part| part.layout.total_elements()).sum::<u64>() as f64 / whole.multiply_adds() as f64
    };
    assert!(copied_per_multiply_add(16384) <= copied_per_multiply_add(7605));
}
