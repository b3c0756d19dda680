//! A small product, with edges, that runs on the same shader variants as a given one, and whose answer is known.

use super::product::{A, B, BIAS, C, Epilogue, GEMV_ROWS, Matmul, Order, Schedule, Term};
use super::{gpu, integer, mma, schedule, tiles};
use crate::core::dtype::{Dtype, Format, Operand};
use crate::core::error::Result;
use crate::core::layout::{Axis, Layout, OPERANDS};
use crate::core::memory::{Reader, Writer, zeroed};
use crate::kernel::dispatch::{Access, LANES, Plan};
use crate::kernel::method::Method;
use crate::kernel::profile::{Limits, Profile};
use crate::kernel::strided::{K, M, N};
use crate::kernel::tile::Tile;
use crate::ops::operation::Operands;

/// Keeps the sums in the range where an activation still tells them apart.
const ALPHA: f32 = 1.0 / 32.0;
const TOLERANCE: f32 = 2e-5;

pub struct KnownAnswer {
    product: Matmul,
    operands: Operands,
    pub plan: Plan,
}

fn hash(operand: usize, index: usize) -> u32 {
    let hash = ((index * OPERANDS + operand) as u32 + 1).wrapping_mul(0x9e37_79b1);
    (hash ^ hash >> 15).wrapping_mul(0x85eb_ca6b) >> 16
}

/// Small integers, whose sums are exact in any order and at any precision.
fn value(operand: usize, index: usize) -> f32 {
    (hash(operand, index) % 7) as f32 - 3.0
}

/// Any codes, and scales that keep the values within a few units.
fn fill_blocks(format: &Format, operand: usize, capacity: usize, bytes: &mut [u8]) {
    bytes.iter_mut().enumerate().for_each(|(at, byte)| *byte = hash(operand, at) as u8);
    // A block's last plane starts with its f16: two, where it is the only plane.
    let last = format.planes.len() - 1;
    for block in bytes[format.bytes_in(last, capacity, 0..capacity)].chunks_mut(format.planes[last]) {
        for half in block.as_chunks_mut().0.iter_mut().take(2 - last) {
            *half = [0, half[1] & 2 | if format.block > 32 { 0x14 } else { 0x28 }];
        }
    }
}

impl Matmul {
    /// One for each kind of block in the plan. `method` gives the tile.
    pub fn known_answers(&self, method: Method, operands: &Operands, gpu: &Profile) -> Vec<KnownAnswer> {
        let (blocks, schedule) = schedule::cut(self, gpu.limits.resident_budget(), gpu);
        let tile = if let Method::Tiled(tile) = method { tile } else { tiles::QUICK };
        let mut checks: Vec<KnownAnswer> = Vec::new();
        for block in blocks.paced(gpu.limits.submit_work).iter() {
            let check = KnownAnswer::like(self.block(block), schedule, tile, operands, &gpu.limits);
            let same = |other: &KnownAnswer| {
                other.plan.dispatches.iter().map(|dispatch| &dispatch.shader).eq(check
                    .plan
                    .dispatches
                    .iter()
                    .map(|dispatch| &dispatch.shader))
            };
            if !checks.iter().any(same) {
                checks.push(check);
            }
        }
        checks
    }
}

impl KnownAnswer {
    /// Keeps all that a variant depends on: dtypes, orientations, alignments, sizes modulo 4 and the epilogue.
    fn like(block: Matmul, schedule: Schedule, tile: Tile, operands: &Operands, limits: &Limits) -> Self {
        let real = gpu::oriented(operands.strided(block.layout.clone()), schedule.order);
        let (axes, splits) = (real.layout.mnk(), schedule.splits(real.layout.sizes()[2]));
        let (order, mut edges) = match schedule.order {
            Order::Simple => (Order::Simple, [0; 3]),
            Order::Tiled => (Order::Tiled, tile.group()),
            Order::Gemv { team, dot, .. } => {
                (Order::Gemv { team, dot, transposed: false }, [0, LANES / team * 4, team * 4])
            }
            Order::Mma => (Order::Mma, [mma::TILE, mma::TILE, 32]),
            Order::Runs { team, .. } => (Order::Runs { team, transposed: false }, [0, LANES / team * 4, team * 32]),
            Order::Integer { .. } => (Order::Integer { transposed: false }, [integer::TILE, integer::TILE, 64]),
        };
        let is_coded = matches!(order, Order::Runs { .. } | Order::Integer { .. });
        let length = real.arguments[B].map_or(1, |weights| weights.operand.dtype.format().block);
        let shallow = order == Order::Tiled && axes[2].size < edges[2];
        let parts = if splits > gpu::FEW_SPLITS { gpu::FEW_SPLITS + 1 } else { splits.min(2) };
        edges[2] = edges[2].max(4 * (parts - 1));

        // Halved for a device whose limits are too small for a whole tile.
        let mut batch = 2;
        loop {
            let mut sizes = [0, 1, 2].map(|axis| edges[axis] + (axes[axis].size + 3) % 4 + 1);
            if let Order::Gemv { .. } = order {
                sizes[0] = axes[0].size.min(GEMV_ROWS);
            } else if let Order::Runs { .. } = order {
                sizes[0] = axes[0].size.min(9);
            } else if order == Order::Simple {
                sizes = sizes.map(|size| size + 4);
            }
            if shallow {
                sizes[2] = axes[2].size;
            } else if is_coded {
                sizes[2] = (edges[2] + 1).next_multiple_of(length).min(axes[2].size);
            }
            let split_length = if parts == 1 { usize::MAX } else { ((sizes[2] - 1) / (parts - 1) / 4 * 4).max(4) };
            let split_length = if parts == 2 { sizes[2].div_ceil(2).next_multiple_of(4) } else { split_length };

            let mut layout = Layout {
                axes: [batch, sizes[0], sizes[1], sizes[2]].map(|size| Axis { size, ..Axis::UNIT }).into(),
                offsets: [None; OPERANDS],
            };
            let mut placed = [None; OPERANDS];
            for operand in [A, B, BIAS, C] {
                let Some(argument) = real.layout.offsets[operand].and(real.arguments[operand]) else { continue };
                let [inner, outer] = match (operand, order) {
                    (BIAS | C, _) => [N, M],
                    (B, Order::Gemv { dot, .. }) => {
                        if dot {
                            [K, N]
                        } else {
                            [N, K]
                        }
                    }
                    (_, Order::Gemv { .. } | Order::Mma | Order::Runs { .. } | Order::Integer { .. })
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

            let epilogue = Epilogue { alpha: ALPHA, beta: 0.5, ..block.epilogue };
            let product = Matmul { layout, epilogue, schedule: Some(Schedule { order, split_length }), ..block };
            let operands = Operands::new(placed[..C].into(), placed[C].unwrap_or(Operand::whole(Dtype::F32, 0)));
            let mut plan = Plan::default();
            gpu::plan(product.clone(), Schedule { order, split_length }, tile, &operands, &mut plan);
            let fits = plan.dispatches.iter().all(|dispatch| {
                dispatch.groups <= limits.max_groups()
                    && dispatch.bindings.iter().all(|binding| binding.bytes.len() + 32 <= limits.window_bytes())
            });
            if fits || (batch == 1 && edges[0] + edges[1] == 0) {
                return Self { product, operands, plan };
            }
            batch = 1;
            edges[..2].iter_mut().for_each(|edge| *edge = *edge / 8 * 4);
            if order != Order::Tiled {
                edges[2] = (edges[2] / 8 * 4).max(4 * (parts - 1));
            }
        }
    }

    fn operand(&self, index: usize) -> Operand {
        let given = if index == C { Some(self.operands.output) } else { self.operands.inputs[index] };
        given.unwrap_or(Operand::whole(Dtype::F32, 1))
    }

    /// The words of an operand's storage before the product runs. The result's too are filled.
    pub fn contents(&self, index: usize) -> Result<Vec<f32>> {
        let Operand { dtype, capacity, .. } = self.operand(index);
        let format = dtype.format();
        let (mut words, mut values) = (zeroed(format.storage_bytes(capacity).div_ceil(4))?, zeroed(capacity)?);
        if format.codes().is_some() {
            fill_blocks(format, index, capacity, bytemuck::cast_slice_mut(&mut words));
            return Ok(words);
        }
        // Only −3, 0 and 3 come through rounding to 8 bits unchanged.
        let is_rounded = index == A && matches!(self.order(), Some(Order::Integer { .. }));
        for (at, place) in values.iter_mut().enumerate() {
            *place = if is_rounded { 3.0 * (value(index, at) / 2.0).trunc() } else { value(index, at) };
        }
        Writer::new(Operand::whole(dtype, capacity), &mut words).write(0, &values);
        Ok(words)
    }

    fn order(&self) -> Option<Order> {
        self.product.schedule.map(|schedule| schedule.order)
    }

    fn values(&self, index: usize) -> Result<Vec<f32>> {
        let operand = Operand { offset: 0, ..self.operand(index) };
        let mut values = zeroed(operand.capacity)?;
        Reader::new(operand, &self.contents(index)?).copy(0, 1, &mut values);
        Ok(values)
    }

    pub fn result_words(&self) -> usize {
        self.operands.output.capacity
    }

    /// Between the rows, the result's storage must be as it was.
    pub fn is_right(&self, result: &[f32]) -> Result<bool> {
        let (layout, Epilogue { accumulate, alpha, beta, activation }) = (&self.product.layout, self.product.epilogue);
        let (a, b, bias) = (self.values(A)?, self.values(B)?, self.values(BIAS)?);
        // Decoded values have more bits than these kernels keep.
        let is_coded = |operand| self.operand(operand).dtype.format().block > 1;
        let tolerance = match self.order() {
            Some(Order::Mma) if is_coded(A) || is_coded(B) => 1e-2,
            Some(Order::Integer { .. }) if is_coded(A) => 1e-1,
            _ if (is_coded(A) && is_coded(B)) || self.product.term != Term::Product => 10.0 * TOLERANCE,
            _ => TOLERANCE,
        };
        let (mut expected, [m, n, k]) = (self.contents(C)?, layout.mnk());
        for index in 0..layout.outputs() {
            let (origins, row, col) =
                (layout.origins(index / (m.size * n.size)), index / n.size % m.size, index % n.size);
            let at = [A, B, BIAS, C].map(|operand| {
                self.operand(operand).offset + origins[operand] + row * m.strides[operand] + col * n.strides[operand]
            });
            let pairs = (0..k.size).map(|step| (a[at[A] + step * k.strides[A]], b[at[B] + step * k.strides[B]]));
            let sum: f32 =
                pairs.map(|(a, b)| if self.product.term == Term::Product { a * b } else { (a - b) * (a - b) }).sum();
            let earlier = if accumulate { expected[at[C]] } else { 0.0 };
            let bias = layout.offsets[BIAS].map_or(0.0, |_| beta * bias[at[BIAS]]);
            expected[at[C]] = alpha * (sum + earlier) + bias;
            activation.apply(&mut expected[at[C]..][..1]);
        }
        Ok(result
            .iter()
            .zip(expected)
            .all(|(actual, expected)| (actual - expected).abs() <= tolerance * (1.0 + expected.abs())))
    }
}
