//! Small products, with edges, that run on the same shader variants as a given one.

use super::product::{Matmul, Order, Schedule};
use super::{gpu, integer, mma, schedule, selection};
use crate::known_answer::{noises, power_of_two, subnormal_exponent};
use crate::operation::{KnownAnswer, Operands, Operation, Sample};
use std::rc::Rc;
use tilemul_arithmetic::product::{A, B, BIAS, C, GEMV_ROWS, Product, TAIL, Term};
use tilemul_core::dtype::{Dtype, Operand};
use tilemul_core::key::Scalar;
use tilemul_core::layout::{Axis, Layout, OPERANDS};
use tilemul_kernel::dispatch::{Access, LANES, Plan};
use tilemul_kernel::profile::{Limits, Profile};
use tilemul_kernel::strided::{K, M, N};
use tilemul_kernel::tile::Tile;

/// This keeps the sums in the range where an activation still tells them apart.
const ALPHA: f32 = 1.0 / 32.0;
const TOLERANCE: f32 = 2e-5;

pub fn known_answers(product: &Matmul, operands: &Operands, gpu: &Profile) -> Vec<KnownAnswer> {
    let (parts, schedule) = schedule::cut(product, gpu.limits.resident_budget(), gpu);
    let (tile, _) = selection::tile(product, schedule, operands, gpu);
    let mut checks: Vec<KnownAnswer> = Vec::new();
    for part in parts.paced(gpu.limits.submit_work).iter() {
        let check = miniature(product.part(part), schedule, tile, operands, &gpu.limits);
        if !checks.iter().any(|other| other.plan.shaders().eq(check.plan.shaders())) {
            checks.push(check);
        }
    }
    checks
}

/// Chooses the values of the operands, and an alpha that brings the sums back to a few units.
fn with_samples(mut product: Product, schedule: Schedule, tile: Tile, operands: Operands) -> KnownAnswer {
    let order = schedule.order;
    let scheduled = |product| Rc::new(Matmul { product, schedule: Some(schedule), tile: None });
    let format = |operand| operands.get(operand).map_or(Dtype::F32, |operand| operand.dtype).format();
    let mut samples = [Sample::default(); OPERANDS];
    // Both sides of a difference must be of one size.
    if product.term == Term::Product {
        [samples[A].exponent, samples[B].exponent] = [A, B].map(|operand| subnormal_exponent(format(operand)));
        samples[C].exponent = samples[A].exponent + samples[B].exponent;
    }
    samples[A].is_coarse = matches!(order, Order::Integer { .. });
    product.epilogue.alpha = Scalar(ALPHA * power_of_two(-samples[C].exponent));
    product.epilogue.beta = Scalar(0.5);

    // Decoded values have more bits than some kernels keep.
    let [a_is_coded, b_is_coded] = [A, B].map(|operand| format(operand).codes().is_some());
    let mut tolerance = match order {
        Order::Mma if a_is_coded || b_is_coded => 1e-2,
        Order::Integer { .. } if a_is_coded => 1e-1,
        _ if (a_is_coded && b_is_coded) || product.term != Term::Product => 10.0 * TOLERANCE,
        _ => TOLERANCE,
    };
    let mut neighbours: Vec<Rc<dyn Operation>> = Vec::new();
    if let Some(tail) = product.epilogue.tail().cloned() {
        for noise in noises(tolerance).into_iter().chain([0.0]) {
            product.epilogue.tail = Some(Rc::new(tail.for_check(noise)));
            neighbours.push(scheduled(product.clone()));
        }
        tolerance = (50.0 * tolerance).min(0.1);
    }
    let mut plan = Plan::default();
    gpu::plan(product.clone(), schedule, tile, &operands, &mut plan);
    KnownAnswer { name: "matmul", operation: scheduled(product), neighbours, operands, plan, samples, tolerance }
}

/// Keeps all that a variant depends on: dtypes, orientations, alignments, sizes modulo 4 and the epilogue.
fn miniature(part: Product, schedule: Schedule, tile: Tile, operands: &Operands, limits: &Limits) -> KnownAnswer {
    let real = gpu::oriented(operands.strided(part.layout.clone()), schedule.order);
    let (axes, real_splits) = (real.layout.mnk(), schedule.splits(real.layout.sizes()[2]));
    let (order, mut edges) = match schedule.order {
        Order::Simple => (Order::Simple, [0; 3]),
        Order::Tiled => (Order::Tiled, tile.group()),
        Order::Gemv { team, dot, .. } => {
            (Order::Gemv { team, dot, transposed: false }, [0, LANES / team * 4, team * 4])
        }
        Order::Mma => (Order::Mma, [mma::TILE, mma::TILE, 32]),
        Order::BlockGemv { team, .. } => {
            (Order::BlockGemv { team, transposed: false }, [0, LANES / team * 4, team * 32])
        }
        Order::Integer { .. } => (Order::Integer { transposed: false }, [integer::TILE, integer::TILE, 64]),
    };
    let is_coded = matches!(order, Order::BlockGemv { .. } | Order::Integer { .. });
    let length = real.arguments[B].map_or(1, |weights| weights.operand.dtype.format().block);
    let shallow = order == Order::Tiled && axes[2].size < edges[2];
    let splits = if real_splits > gpu::FEW_SPLITS { gpu::FEW_SPLITS + 1 } else { real_splits.min(2) };
    edges[2] = edges[2].max(4 * (splits - 1));

    // The sizes are halved for a device whose limits are too small for a whole tile.
    let mut batch = 2;
    loop {
        let mut sizes = [0, 1, 2].map(|axis| edges[axis] + (axes[axis].size + 3) % 4 + 1);
        if let Order::Gemv { .. } = order {
            sizes[0] = axes[0].size.min(GEMV_ROWS);
        } else if let Order::BlockGemv { .. } = order {
            sizes[0] = axes[0].size.min(9);
        } else if order == Order::Simple {
            sizes = sizes.map(|size| size + 4);
        }
        if shallow {
            sizes[2] = axes[2].size;
        } else if is_coded {
            sizes[2] = (edges[2] + 1).next_multiple_of(length).min(axes[2].size);
        }
        let split_length = if splits == 1 { usize::MAX } else { ((sizes[2] - 1) / (splits - 1) / 4 * 4).max(4) };
        let split_length = if splits == 2 { sizes[2].div_ceil(2).next_multiple_of(4) } else { split_length };

        let mut layout = Layout {
            axes: [batch, sizes[0], sizes[1], sizes[2]].map(|size| Axis { size, ..Axis::UNIT }).into(),
            offsets: [None; OPERANDS],
        };
        let mut placed = [None; OPERANDS];
        for operand in [A, B, BIAS, TAIL, C] {
            let Some(argument) = real.layout.offsets[operand].and(real.arguments[operand]) else { continue };
            let [inner, outer] = match (operand, order) {
                (BIAS | TAIL | C, _) => [N, M],
                (B, Order::Gemv { dot, .. }) => {
                    if dot {
                        [K, N]
                    } else {
                        [N, K]
                    }
                }
                (_, Order::Gemv { .. } | Order::Mma | Order::BlockGemv { .. } | Order::Integer { .. })
                    if axes[2].strides[operand] == 1 =>
                {
                    [K, M - operand]
                }
                _ if axes[operand].strides[operand] == 1 => [M - operand, K],
                _ => [K, M - operand],
            };
            let mut stride = 1;
            for axis in [inner, outer, 4] {
                let axis = &mut layout.axes[4 - axis];
                axis.strides[operand] = stride;
                stride = (stride * axis.size).next_multiple_of(4);
            }
            let offset = usize::from(real.access_along(operand, inner) == Access::Elements);
            layout.offsets[operand] = Some(0);
            let dtype = argument.operand.dtype;
            placed[operand] =
                Some(Operand { dtype, offset, capacity: (stride + 4).next_multiple_of(dtype.format().block) });
        }

        let product = Product { layout, ..part.clone() };
        let operands = Operands::new(placed[..C].into(), placed[C].unwrap_or(Operand::whole(Dtype::F32, 0)));
        let check = with_samples(product, Schedule { order, split_length }, tile, operands);
        let fits = check.plan.dispatches.iter().all(|dispatch| {
            dispatch.groups <= limits.max_groups()
                && dispatch.bindings.iter().all(|binding| binding.bytes.len() + 32 <= limits.window_bytes())
        });
        if fits || (batch == 1 && edges[0] + edges[1] == 0) {
            return check;
        }
        batch = 1;
        edges[..2].iter_mut().for_each(|edge| *edge = *edge / 8 * 4);
        if order != Order::Tiled {
            edges[2] = (edges[2] / 8 * 4).max(4 * (splits - 1));
        }
    }
}
