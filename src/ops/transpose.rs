//! A copy with its axes in another order.

use super::elementwise::Elementwise;
use crate::core::error::{Result, error};
use crate::core::shape::{List, Shape, stride};

/// Without an order, the last two axes are swapped.
pub fn transpose(shape: &Shape, order: Option<&[u64]>) -> Result<(Shape, Elementwise)> {
    let rank = shape.len();
    let mut axes: Vec<usize> = (0..rank).collect();
    match order {
        Some(order) if order.len() != rank || !(0..rank as u64).all(|axis| order.contains(&axis)) => {
            let order = List(order);
            return Err(error!(InvalidArgument, "transpose: axes must name each axis of {shape} once, but is {order}"));
        }
        Some(order) => axes = order.iter().map(|&axis| axis as usize).collect(),
        None if rank >= 2 => axes.swap(rank - 2, rank - 1),
        None => {}
    }
    let sizes: Vec<usize> = axes.iter().map(|&axis| shape[axis]).collect();
    let copy = Elementwise::strided_copy(&sizes, &|axis| stride(shape, rank, axes[axis]));
    Ok((Shape::from_sizes("the result", &sizes)?, copy))
}
