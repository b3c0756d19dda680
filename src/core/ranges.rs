//! How a block's operand maps between the caller's array and a dense copy.

use super::layout::{Layout, OPERANDS};
use std::ops::Range;

/// The contiguous stretches of an array that one operand of a block covers, in address order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CopyRanges {
    offset: usize,
    length: usize,
    /// (size, stride) of each axis outside a run, innermost first.
    outer: Vec<(usize, usize)>,
}

/// The runs along the innermost axis outside them.
pub struct Strip {
    pub length: usize,
    pub stride: usize,
    pub count: usize,
}

/// The axes along which an operand varies, innermost first.
fn by_stride(layout: &Layout, operand: usize) -> Vec<usize> {
    let stride = |axis: usize| layout.axes[axis].strides[operand];
    let mut order: Vec<usize> = Vec::new();
    for axis in (0..layout.axes.len()).filter(|&axis| stride(axis) != 0) {
        order.insert(order.partition_point(|&other| stride(other) < stride(axis)), axis);
    }
    order
}

impl CopyRanges {
    pub fn contiguous(offset: usize, length: usize) -> Self {
        Self { offset, length, outer: Vec::new() }
    }

    pub fn of(block: &Layout, operand: usize) -> Self {
        let mut ranges = Self::contiguous(block.offset(operand), block.elements(operand).min(1));
        for axis in by_stride(block, operand) {
            let (size, stride) = (block.axes[axis].size, block.axes[axis].strides[operand]);
            if ranges.outer.is_empty() && stride == ranges.length {
                ranges.length *= size;
            } else if size > 1 && ranges.length > 0 {
                ranges.outer.push((size, stride));
            }
        }
        ranges
    }

    pub fn count(&self) -> usize {
        self.outer.iter().map(|&(size, _)| size).product()
    }

    pub fn elements(&self) -> usize {
        self.count() * self.length
    }

    pub fn strip(&self) -> Strip {
        let (count, stride) = self.outer.first().copied().unwrap_or((1, 0));
        Strip { length: self.length, stride, count }
    }

    /// Where each strip starts in the dense copy, and in the array.
    pub fn strips(&self) -> impl Iterator<Item = (usize, usize)> {
        let starts = (0..self.elements()).step_by((self.length * self.strip().count).max(1));
        starts.flat_map(|at| self.within(at..at + 1).next().map(|(_, start)| (at, start)))
    }

    /// For a range of the dense copy: each stretch's place in that range, and its start in the array.
    pub fn within(&self, dense: Range<usize>) -> impl Iterator<Item = (Range<usize>, usize)> {
        let mut at = dense.start;
        std::iter::from_fn(move || {
            if at >= dense.end {
                return None;
            }
            let (mut run, skipped) = (at / self.length, at % self.length);
            let mut start = self.offset + skipped;
            for &(size, stride) in &self.outer {
                start += run % size * stride;
                run /= size;
            }
            let from = at;
            at = dense.end.min(at + self.length - skipped);
            Some((from - dense.start..at - dense.start, start))
        })
    }
}

/// The block's layout over dense copies of its operands.
pub fn packed(block: &Layout) -> Layout {
    let mut dense = block.clone();
    for operand in 0..OPERANDS {
        dense.offsets[operand] = block.offsets[operand].map(|_| 0);
        let mut stride = 1;
        for axis in by_stride(block, operand) {
            dense.axes[axis].strides[operand] = stride;
            stride *= block.axes[axis].size;
        }
    }
    dense
}
