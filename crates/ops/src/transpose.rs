//! A copy with its axes in another order.

use crate::operation::{KnownAnswer, Operands, Operation};
use std::rc::Rc;
use tilemul_arithmetic::elementwise::Elementwise;
use tilemul_arithmetic::parts::{CpuParts, Threads};
use tilemul_core::error::{Result, error};
use tilemul_core::layout::{Layout, OUTPUT};
use tilemul_core::partition::work;
use tilemul_core::shape::{List, Shape, stride};
use tilemul_kernel::dispatch::{Dispatch, Plan};
use tilemul_kernel::profile::Profile;
use tilemul_kernel::shaders;
use tilemul_kernel::strided::{Extent, M, N, Strides};
use tilemul_kernel::uniform::uniform;

/// A workgroup of `shaders/transpose.wgsl` takes this many rows and columns.
const TILE: [usize; 2] = [32, 64];
/// Narrower matrices would leave most of a tile empty, and a plain copy's reads fall near one another.
const LEAST_SIDE: usize = 16;

#[derive(Hash)]
pub struct Transpose(Elementwise);

impl Transpose {
    /// Without an order, the last two axes are swapped.
    pub fn new(shape: &Shape, order: Option<&[u64]>) -> Result<(Shape, Self)> {
        let rank = shape.len();
        let mut axes: Vec<usize> = (0..rank).collect();
        match order {
            Some(order) if order.len() != rank || !(0..rank as u64).all(|axis| order.contains(&axis)) => {
                let order = List(order);
                return Err(error!(
                    InvalidArgument,
                    "transpose: axes must name each axis of {shape} once, but is {order}"
                ));
            }
            Some(order) => axes = order.iter().map(|&axis| axis as usize).collect(),
            None if rank >= 2 => axes.swap(rank - 2, rank - 1),
            None => {}
        }
        let sizes: Vec<usize> = axes.iter().map(|&axis| shape[axis]).collect();
        let copy = Elementwise::strided_copy(&sizes, &|axis| stride(shape, rank, axes[axis]));
        Ok((Shape::from_sizes("the result", &sizes)?, Self(copy)))
    }
}

uniform! {
    struct Params { extent: Extent, a: Strides, c: Strides, groups: u32 }
}

impl Transpose {
    /// Gives the layout with the input's adjacent elements along m, if it suits the kernel that turns tiles.
    fn for_tiles(&self) -> Option<Layout> {
        let mut layout = self.0.layout.clone();
        let (rows, cols) = (layout.axes.len() - M, layout.axes.len() - N);
        let contiguous = layout.axes[..cols].iter().position(|axis| axis.strides[0] == 1 && axis.size >= LEAST_SIDE)?;
        layout.axes.swap(contiguous, rows);
        (layout.axes[cols].size >= LEAST_SIDE).then_some(layout)
    }
}

impl Operation for Transpose {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        let Some(layout) = self.for_tiles() else { return self.0.plan(operands, gpu) };
        let mut plan = Plan::default();
        for part in gpu.limits.parts(&layout).iter() {
            let ([m, n, _], part) = (part.layout.sizes(), operands.strided(part.layout));
            let groups = part.layout.batches() * m.div_ceil(TILE[0]) * n.div_ceil(TILE[1]);
            let mut dispatch = Dispatch::new(&shaders::TRANSPOSE, groups, work(&part.layout));
            let a = part.bind(&mut dispatch, "a", 0, [M, N], part.access_along(0, M));
            let c = part.bind_by_columns(&mut dispatch, "c", OUTPUT);
            dispatch.set_params(&Params { extent: part.extent(), a, c, groups: groups as u32 });
            plan.push(dispatch);
        }
        plan
    }

    fn known_answers(&self, operands: &Operands, gpu: &Profile) -> Vec<KnownAnswer> {
        if self.for_tiles().is_none() {
            return self.0.known_answers(operands, gpu);
        }
        // The input and the result may each be aligned or not.
        let cases = [[0, 0], [0, 1], [1, 0], [1, 1]].map(|offsets| {
            let shape = Shape::from_sizes("", &[TILE[1] + 4, TILE[0] + 4]).expect("it is small");
            let (_, transpose) = Self::new(&shape, None).expect("no order is given");
            let operands = operands.resized(&|operand, _| [offsets[operand.min(1)], shape.count()]);
            KnownAnswer::new("transpose", Rc::new(transpose), operands, gpu)
        });
        cases.into()
    }

    fn cost(&self) -> u64 {
        self.0.cost()
    }

    fn cpu_parts(&self, threads: Threads) -> CpuParts<'_> {
        self.0.cpu_parts(threads)
    }
}
