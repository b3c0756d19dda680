//! How a part's operand maps between the caller's array and a dense copy.

use crate::layout::Layout;
use std::ops::Range;

/// The contiguous stretches of an array that one operand of a part covers, in address order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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

/// Gives the axes along which an operand varies, innermost first.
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

    pub fn of(part: &Layout, operand: usize) -> Self {
        let mut ranges = Self::contiguous(part.offset(operand), part.elements(operand).min(1));
        for axis in by_stride(part, operand) {
            let (size, stride) = (part.axes[axis].size, part.axes[axis].strides[operand]);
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

    pub fn as_one(&self) -> Option<Range<usize>> {
        self.outer.is_empty().then_some(self.offset..self.offset + self.length)
    }

    /// Whether every run starts and ends at a multiple of `block`.
    pub fn is_aligned(&self, block: usize) -> bool {
        let strides = self.outer.iter().map(|&(_, stride)| stride);
        strides.chain([self.offset, self.length]).all(|elements| elements.is_multiple_of(block))
    }

    pub fn strip(&self) -> Strip {
        let (count, stride) = self.outer.first().copied().unwrap_or((1, 0));
        Strip { length: self.length, stride, count }
    }

    /// Gives where each strip starts in the dense copy, and in the array.
    pub fn strips(&self) -> impl Iterator<Item = (usize, usize)> {
        let starts = (0..self.elements()).step_by((self.length * self.strip().count).max(1));
        starts.flat_map(|at| self.within(at..at + 1).next().map(|(_, start)| (at, start)))
    }

    /// Cuts a range of the dense copy into runs, and gives each one's place in that range and its start in the array.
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

pub fn packed(part: &Layout) -> Layout {
    let mut dense = part.clone();
    for operand in part.operands() {
        dense.offsets[operand] = Some(0);
        let mut stride = 1;
        for axis in by_stride(part, operand) {
            dense.axes[axis].strides[operand] = stride;
            stride *= part.axes[axis].size;
        }
    }
    dense
}
