use crate::generate::{device, problem, product, seeded, size};
use crate::shaders::check_bindings;
use proptest::prelude::*;
use tilemul::plan::choice::{Method, TILES, choose};
use tilemul::plan::device::{Class, DeviceInfo};
use tilemul::plan::dispatch::{Plan, Source, grid};
use tilemul::plan::rows::Rows;
use tilemul::plan::shader::Kernel;
use tilemul::plan::{self, topk};
use tilemul::problem::{C, Operand, Problem, RowOp};

fn operand_bytes(problem: &Problem) -> [usize; 4] {
    [0, 1, 2, 3].map(|index| {
        problem.operands[index].map_or(0, |operand| (operand.offset + problem.span(index)) * operand.dtype.bytes())
    })
}

fn check_limits(plan: &Plan, device: &DeviceInfo, operand_bytes: [usize; 4]) {
    assert!(plan.scratch.iter().all(|&bytes| bytes <= device.max_tensor_bytes()));
    let kernels = Kernel::all();
    for dispatch in &plan.dispatches {
        assert!(kernels.contains(&dispatch.shader.kernel));
        let grid = grid(dispatch.params.groups, device.max_groups_per_axis);
        assert!(grid.iter().all(|size| (1..=device.max_groups_per_axis).contains(size)), "{grid:?}");
        assert!(grid.iter().map(|&size| size as usize).product::<usize>() >= dispatch.params.groups);
        assert!(dispatch.work <= device.class.submit_work());
        for (slot, binding) in
            dispatch.bindings.iter().enumerate().filter_map(|(slot, binding)| Some((slot, binding.as_ref()?)))
        {
            let held = match binding.source {
                Source::Operand(operand) => operand_bytes[operand],
                Source::Scratch(index) => plan.scratch[index],
                Source::OverflowFlag => 4,
            };
            let bytes = &binding.bytes;
            assert!(
                bytes.start % 256 == 0 && !bytes.is_empty() && bytes.end <= held.next_multiple_of(16),
                "{bytes:?} of {held}"
            );
            assert!(bytes.len() as u64 <= device.max_binding_bytes);
            assert!(
                slot == C || dispatch.bindings[C].as_ref().unwrap().source != binding.source,
                "bound to read and to write"
            );
        }
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn large_plans_break_no_limit(problem in problem(15), device in device(24)) {
        let bytes = operand_bytes(&problem);
        prop_assume!(bytes.iter().all(|&bytes| bytes <= device.max_tensor_bytes()));
        prop_assume!(problem.multiply_adds() / device.class.submit_work() < 300);
        check_limits(&plan::plan(&problem, &device), &device, bytes);
    }

    #[test]
    fn plans_for_tiny_limits_break_none(problem in problem(7), device in device(11)) {
        prop_assume!(problem.multiply_adds() < 1 << 22);
        check_limits(&plan::plan(&problem, &device), &device, operand_bytes(&problem));
    }

    #[test]
    fn plans_along_rows_break_no_limit(count in size(18), length in size(27), k in size(12), device in device(20)) {
        let bytes = count * length * 4;
        if bytes <= device.max_tensor_bytes() {
            let rows = Rows { source: Operand::F32, count, length };
            check_limits(&plan::rows::plan(RowOp::Softmax, &rows, &device), &device, [bytes; 4]);
            let pieces = topk::plan(&rows, k.min(length), &device);
            pieces.iter().for_each(|piece| check_limits(&piece.plan, &device, [bytes; 4]));
            prop_assert_eq!(pieces.iter().map(|plan| plan.piece.rows.len() * plan.piece.cols.len()).sum::<usize>(), count * length);
        }
    }
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn plans_bind_what_their_shaders_use(problem in problem(7), length in size(15), k in size(8), device in device(24)) {
        let rows = Rows { source: Operand::F32, count: 2, length };
        let mut plans = vec![plan::plan(&problem, &device), plan::rows::plan(RowOp::Normalize, &rows, &device)];
        plans.extend(topk::plan(&rows, k.min(length), &device).into_iter().map(|piece| piece.plan));
        plans.iter().flat_map(|plan| plan.dispatches.iter().take(5)).for_each(check_bindings);
    }
}

#[test]
fn the_kernel_follows_the_shape_and_the_device() {
    let choice = |[m, k, n]: [u64; 3], class| choose(&product(m, k, n), &DeviceInfo::new(class));
    let area = |shape, class| match choice(shape, class).method {
        Method::Tiled(tile) => TILES[tile].sizes[0] * TILES[tile].sizes[1],
        other => panic!("{other:?} is not tiled"),
    };
    assert!(area([4000; 3], Class::Large) > area([300; 3], Class::Large));
    assert!(area([4000; 3], Class::Large) > area([4000; 3], Class::Small));
    assert!(choice([50, 50_000, 50], Class::Large).splits > 50);
    assert!(matches!(choice([5000, 300, 2], Class::Small).method, Method::Gemv(_)));
    assert_eq!(choice([4, 4, 4], Class::Large).method, Method::Simple);
}
