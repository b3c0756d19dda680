use crate::generate::{
    along_rows, coded, device, for_indexes, for_models, roomy, seeded, shape, size, strided, topk_operands, transposes,
};
use proptest::prelude::*;
use tilemul_core::dtype::Operand;
use tilemul_kernel::dispatch::{Binding, Resource, grid};
use tilemul_kernel::profile::{Limits, Profile};
use tilemul_ops::operation::{Operands, Operation};
use tilemul_ops::topk::TopK;

fn bytes(operand: Operand) -> usize {
    operand.dtype.format().storage_bytes(operand.capacity)
}

fn fits(operands: &Operands, gpu: &Profile) -> bool {
    operands
        .inputs
        .iter()
        .flatten()
        .chain([&operands.output])
        .all(|&operand| bytes(operand) <= gpu.limits.max_tensor_bytes())
}

pub fn check_limits(operation: &dyn Operation, operands: &Operands, gpu: &Profile) {
    let whole_bytes = if gpu.tensor_cores { gpu.limits.window_bytes() } else { 0 };
    let (plan, limits) = (operation.plan(&Operands { whole_bytes, ..operands.clone() }, gpu), gpu.limits);
    assert!(plan.scratch.iter().all(|&bytes| bytes <= limits.max_tensor_bytes()));
    for dispatch in &plan.dispatches {
        let grid = grid(dispatch.groups, limits.max_groups_per_axis);
        assert!(grid.iter().all(|size| (1..=limits.max_groups_per_axis).contains(size)), "{grid:?}");
        assert!(grid.iter().map(|&size| size as usize).product::<usize>() >= dispatch.groups);
        assert!(dispatch.work <= limits.submit_work);
        for binding in &dispatch.bindings {
            let held = match binding.resource {
                Resource::Input(index) => bytes(operands.inputs[index].unwrap()),
                Resource::Output => bytes(operands.output),
                Resource::Scratch(index) => plan.scratch[index],
                Resource::ErrorFlag => 4,
            };
            let bytes = &binding.bytes;
            assert!(
                bytes.start % 256 == 0 && !bytes.is_empty() && bytes.end <= held.next_multiple_of(16),
                "{bytes:?} of {held}"
            );
            assert!(bytes.len() as u64 <= limits.max_binding_bytes);
            let overlaps = |other: &&Binding| {
                other.resource == binding.resource && other.bytes.start < bytes.end && bytes.start < other.bytes.end
            };
            assert_eq!(dispatch.bindings.iter().filter(overlaps).count(), 1, "bound to read and to write");
        }
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn large_plans_break_no_limit((operands, operation) in strided(15), gpu in device(24)) {
        prop_assume!(fits(&operands, &gpu) && operation.layout().multiply_adds() / gpu.limits.submit_work < 300);
        check_limits(&*operation, &operands, &gpu);
    }

    #[test]
    fn plans_for_tiny_limits_break_none((operands, operation) in strided(7), gpu in device(11)) {
        prop_assume!(operation.layout().multiply_adds() < 1 << 22);
        check_limits(&*operation, &operands, &gpu);
    }

    #[test]
    fn plans_for_block_formats_break_no_limit((operands, operation) in coded(13), gpu in device(20)) {
        if fits(&operands, &gpu) && operands.output.capacity < 1 << 22 {
            check_limits(&*operation, &operands, &gpu);
        }
    }

    #[test]
    fn plans_for_models_break_no_limit((operands, operation) in for_models(12), gpu in device(20)) {
        if fits(&operands, &gpu) {
            check_limits(&*operation, &operands, &gpu);
        }
    }

    #[test]
    fn plans_for_models_break_no_tiny_limit((operands, operation) in for_models(6), gpu in device(12)) {
        check_limits(&*operation, &operands, &gpu);
    }

    #[test]
    fn plans_for_indexes_break_no_limit((operands, operation) in for_indexes(16), gpu in device(22)) {
        if fits(&operands, &gpu) && operation.cost() < 1 << 34 {
            check_limits(&*operation, &operands, &gpu);
        }
    }

    #[test]
    fn plans_for_indexes_break_no_tiny_limit((operands, operation) in for_indexes(8), gpu in device(13)) {
        check_limits(&*operation, &operands, &gpu);
    }

    #[test]
    fn transposes_break_no_limit((operands, operation) in transposes(13), gpu in device(18)) {
        if fits(&operands, &gpu) {
            check_limits(&*operation, &operands, &gpu);
        }
    }

    #[test]
    fn plans_along_rows_break_no_limit((operands, operations) in along_rows(18, 27), gpu in device(20)) {
        if fits(&operands, &gpu) {
            operations.iter().for_each(|operation| check_limits(&**operation, &operands, &gpu));
        }
    }

    #[test]
    fn the_pieces_of_topk_break_no_limit(count in size(18), length in size(27), k in size(12), gpu in device(20)) {
        if count * length * 4 <= gpu.limits.max_tensor_bytes() {
            let pieces = TopK::pieces(&shape(&[count, length]), k.min(length) as u64, &gpu.limits).unwrap();
            pieces.iter().for_each(|piece| check_limits(piece, &topk_operands(piece), &gpu));
            prop_assert_eq!(pieces.iter().map(|topk| topk.piece.rows.len() * topk.piece.cols.len()).sum::<usize>(), count * length);
        }
    }

    #[test]
    fn a_backend_that_streams_rows_ranks_each_once(count in size(4), length in size(25), k in size(20)) {
        let limits = Limits { streams_rows: true, max_binding_bytes: 16 << 20, ..roomy().limits };
        let pieces = TopK::pieces(&shape(&[count, length]), k.min(length) as u64, &limits).unwrap();
        prop_assert!(pieces.iter().all(|topk| topk.piece.cols == (0..length)));
        prop_assert_eq!(pieces.iter().map(|topk| topk.piece.rows.len()).sum::<usize>(), count);
    }
}
