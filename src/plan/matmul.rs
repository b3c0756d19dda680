//! The dispatches for one block of a product.

use super::choice::{Choice, GEMV_ROWS, Method, TEAMS, choose, is_dot, with_few_rows};
use super::device::DeviceInfo;
use super::dispatch::{Dispatch, LANES, Plan, Strides, adjacent_columns, quads};
use super::shader::{Access, Kernel, REDUCE_TEAMS};
use super::tensor_cores;
use crate::problem::{A, B, BIAS, C, Dtype, Problem};

const PARTIAL_SUMS: Option<Access> = Some(Access { dtype: Dtype::F32, quads: true });

pub fn plan(problem: &Problem, device: &DeviceInfo, plan: &mut Plan) {
    let choice = choose(problem, device);
    let [m, n, k] = [3, 2, 1].map(|back| Some(problem.axes.len() - back));
    let columns = if choice.splits > 1 { n } else { adjacent_columns(problem) };
    match choice.method {
        Method::Simple => launch(Kernel::Simple, [None, columns], choice, problem, plan),
        Method::Tiled(tile) => {
            let [rows, cols, _] = problem.mnk();
            let kernel = Kernel::Tiled { tile, a_along_k: rows.strides[A] != 1, b_along_k: cols.strides[B] != 1 };
            launch(kernel, [m, columns], choice, problem, plan);
        }
        Method::Gemv(team) => {
            let (few_rows, transposed) = with_few_rows(problem);
            let rows = if few_rows.mnk()[0].size == 1 { 1 } else { GEMV_ROWS };
            let dot = is_dot(&few_rows);
            let start = plan.dispatches.len();
            launch(
                Kernel::Gemv { dot, rows, team: TEAMS[team] },
                [k, if dot { k } else { n }],
                choice,
                &few_rows,
                plan,
            );
            if transposed {
                plan.dispatches[start..].iter_mut().for_each(Dispatch::swap_sources);
            }
        }
        Method::TensorCores => tensor_cores::plan(problem, plan),
    }
}

/// `quad_axes` are the axes along which the kernel reads quads of `A` and of `B`.
fn launch(kernel: Kernel, quad_axes: [Option<usize>; 2], choice: Choice, problem: &Problem, plan: &mut Plan) {
    let mut product = Dispatch::new(kernel, problem, choice.method.groups(problem) * choice.splits);
    product.read(problem, A, quad_axes[A]);
    product.read(problem, B, quad_axes[B]);
    if choice.splits == 1 {
        product.finish(problem);
        plan.dispatches.push(product);
        return;
    }

    // Each part of k gets its own copy of the result, and a second pass adds them up in a fixed order.
    let part_elements = quads(problem) * 4;
    let scratch_bytes = part_elements * choice.splits * 4;
    let params = &mut product.params;
    (params.splits, params.split_length, params.split_stride) =
        (choice.splits, choice.split_length(params.k), part_elements);
    params.alpha = 1.0;
    let mut dense = Strides { row: params.n.next_multiple_of(4), col: 1, ..Strides::default() };
    let mut stride = dense.row * params.m;
    for (batch_stride, size) in dense.batch.iter_mut().zip(params.batch).rev() {
        *batch_stride = stride;
        stride *= size;
    }
    params.operands[C] = dense;
    product.shader.access[C] = PARTIAL_SUMS;
    product.bind_unused(BIAS);
    plan.bind_scratch(&mut product, C, 0, scratch_bytes);

    let team = REDUCE_TEAMS[usize::from(choice.splits > 16)];
    let mut reduce = Dispatch::new(Kernel::Reduce { team }, problem, quads(problem).div_ceil(LANES / team));
    reduce.params.k = choice.splits;
    reduce.params.operands[A].col = part_elements;
    reduce.shader.access[A] = PARTIAL_SUMS;
    reduce.work = 0;
    plan.bind_scratch(&mut reduce, A, 0, scratch_bytes);
    reduce.finish(problem);
    plan.dispatches.extend([product, reduce]);
}
