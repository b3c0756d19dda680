//! A copy with its axes in another order.

use super::elementwise::Elementwise;
use super::operation::{Operands, Operation, Streamable};
use crate::core::blocks::{Blocks, work};
use crate::core::error::{Result, error};
use crate::core::layout::OUTPUT;
use crate::core::memory::{Reader, Writer};
use crate::core::shape::{List, Shape, stride};
use crate::kernel::dispatch::{Dispatch, Plan};
use crate::kernel::profile::Profile;
use crate::kernel::strided::{Extent, M, N, Strides};
use crate::kernel::uniform::uniform;
use crate::shaders;

/// Of a workgroup of `shaders/transpose.wgsl`.
const TILE: [usize; 2] = [32, 64];
/// Narrower matrices would leave most of a tile empty, and a plain copy's reads fall near one another.
const LEAST_SIDE: usize = 16;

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

impl Operation for Transpose {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        let mut layout = self.0.layout().clone();
        let (rows, cols) = (layout.axes.len() - M, layout.axes.len() - N);
        let contiguous = layout.axes[..cols].iter().position(|axis| axis.strides[0] == 1 && axis.size >= LEAST_SIDE);
        let Some(contiguous) = contiguous.filter(|_| layout.axes[cols].size >= LEAST_SIDE) else {
            return self.0.plan(operands, gpu);
        };
        layout.axes.swap(contiguous, rows);

        let mut plan = Plan::default();
        for block in Blocks::new(&layout, &gpu.limits.resident_budget()).paced(gpu.limits.submit_work).iter() {
            let ([m, n, _], block) = (block.layout.sizes(), operands.strided(block.layout));
            let groups = block.layout.batches() * m.div_ceil(TILE[0]) * n.div_ceil(TILE[1]);
            let mut dispatch = Dispatch::new(&shaders::TRANSPOSE, groups, work(&block.layout));
            let a = block.bind(&mut dispatch, "a", 0, [M, N], block.access_along(0, M));
            let c = block.bind_by_columns(&mut dispatch, "c", OUTPUT);
            dispatch.set_params(&Params { extent: block.extent(), a, c, groups: groups as u32 });
            plan.push(dispatch);
        }
        plan
    }

    fn compute(&self, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        self.0.compute(inputs, output)
    }
}
