//! Cuts a layout into a grid of parts that each fit a budget.

use crate::layout::{Layout, OUTPUT};
use crate::ranges::CopyRanges;
use std::borrow::Cow;

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// Parts are copied out densely. Otherwise `elements` counts the gaps between their rows too.
    pub packed: bool,
    /// This limits each operand of a part.
    pub elements: usize,
    pub outputs: usize,
    pub depth: usize,
    pub work: u64,
    pub batch_axes: usize,
}

impl Budget {
    /// Parts that take a few milliseconds on a laptop and under 50 on a phone. Work that is mostly
    /// copying gets parts that stay in the L2 cache.
    pub fn cpu(layout: &Layout) -> Self {
        let elements = if layout.is_memory_bound() { 1 << 16 } else { 1 << 18 };
        Self {
            packed: true,
            elements,
            outputs: elements,
            depth: usize::MAX,
            work: CPU_PART_WORK,
            batch_axes: usize::MAX,
        }
    }
}

/// A part on the CPU has at most this many multiply-adds.
pub const CPU_PART_WORK: u64 = 1 << 26;

/// On a slow GPU, moving an element takes about as long as this many multiply-adds.
pub const WORK_PER_ELEMENT: u64 = 32;
/// Starting the copy of a run takes about as long as copying this many elements.
const ELEMENTS_PER_RUN: f64 = 512.0;

pub fn work(layout: &Layout) -> u64 {
    layout.multiply_adds().max(layout.total_elements() * WORK_PER_ELEMENT)
}

#[derive(Clone)]
pub struct Part {
    pub layout: Layout,
    /// Whether this part starts the sum over k for its part of the result, and whether it ends it.
    pub first: bool,
    pub last: bool,
    /// This is where the part starts along m, n and k.
    pub corner: [usize; 3],
}

impl Part {
    pub fn whole(layout: Layout) -> Self {
        Self { layout, first: true, last: true, corner: [0; 3] }
    }
}

pub struct Partition<'a> {
    whole: Cow<'a, Layout>,
    /// This is the first part, which none is larger than.
    largest: Cow<'a, Layout>,
    count: usize,
    packed: bool,
    /// Whether an input that does not vary along k, such as a bias, joins only the finished sum.
    has_epilogue: bool,
}

impl<'a> Partition<'a> {
    /// Keeps all the work in one part.
    pub fn whole(whole: &'a Layout, packed: bool) -> Self {
        let (count, whole) = (whole.outputs().min(1), Cow::Borrowed(whole));
        Self { largest: whole.clone(), whole, count, packed, has_epilogue: true }
    }

    /// Cuts the last axes to these sizes.
    pub fn cut_to(mut self, sizes: &[usize]) -> Self {
        let first = self.whole.axes.len() - sizes.len();
        sizes.iter().zip(first..).for_each(|(&size, axis)| self.resize(axis, size.min(self.whole.axes[axis].size)));
        self.cut(&|_| None)
    }

    /// Starts from a part whose last axes have the sizes `least`, and doubles each axis from the inside out for as long
    /// as the part `fits`. So every part starts at a multiple of those sizes, and has all the inputs.
    pub fn grown(whole: Layout, least: &[usize], fits: &dyn Fn(&Layout) -> bool) -> Self {
        let (count, rank) = (whole.outputs().min(1), whole.axes.len());
        let (largest, whole) = (Cow::Owned(whole.clone()), Cow::Owned(whole));
        let mut parts = Self { whole, largest, count, packed: true, has_epilogue: false };
        if count == 0 || fits(&parts.whole) {
            return parts;
        }
        (0..rank).for_each(|axis| parts.resize(axis, 1));
        parts = parts.cut_to(least);
        (0..rank).rev().for_each(|axis| parts.double(axis, fits));
        parts.cut(&|_| None)
    }

    fn double(&mut self, axis: usize, fits: &dyn Fn(&Layout) -> bool) {
        while self.count > 0 && self.along(axis) > 1 {
            let size = self.largest.axes[axis].size;
            self.resize(axis, self.whole.axes[axis].size.min(2 * size));
            if !fits(&self.largest) {
                return self.resize(axis, size);
            }
        }
    }

    pub fn new(whole: &'a Layout, budget: &Budget) -> Self {
        let mut parts = Self::whole(whole, budget.packed);
        for walked in 0..whole.batch().len().saturating_sub(budget.batch_axes) {
            parts.resize(walked, 1);
        }
        parts.cut(&|parts| parts.axis_to_halve(budget))
    }

    /// Cuts k into stretches of `depth`, and the other axes until a part `suits`.
    pub fn tiled(whole: &'a Layout, depth: usize, suits: &dyn Fn(&Layout) -> bool) -> Self {
        let (mut parts, k) = (Self::whole(whole, true), whole.axes.len() - 1);
        parts.resize(k, depth.min(whole.axes[k].size));
        parts.cut(&|parts| (!suits(&parts.largest)).then(|| parts.cheapest_axis(k, None))?)
    }

    /// Doubles the stretches of k for as long as a part `fits`.
    pub fn deepened(mut self, fits: &dyn Fn(&Layout) -> bool) -> Self {
        self.double(self.whole.axes.len() - 1, fits);
        self.cut(&|_| None)
    }

    /// Cuts further, along any axis but k, until a part is no more than `most_work`.
    pub fn paced(self, most_work: u64) -> Self {
        let k = self.whole.axes.len() - 1;
        self.cut(&|parts| (work(&parts.largest) > most_work).then(|| parts.cheapest_axis(k, None))?)
    }

    fn cut(mut self, axis_to_halve: &dyn Fn(&mut Self) -> Option<usize>) -> Self {
        while self.count > 0
            && let Some(axis) = axis_to_halve(&mut self)
        {
            self.resize(axis, halve(self.largest.axes[axis].size));
        }
        if let (Cow::Owned(_), 1..) = (&self.largest, self.count) {
            self.count = (0..self.whole.axes.len()).map(|axis| self.along(axis)).product();
        }
        self
    }

    fn resize(&mut self, axis: usize, size: usize) {
        self.largest.to_mut().axes[axis].size = size;
    }

    pub fn layout(&self) -> &Layout {
        &self.whole
    }

    pub fn largest(&self) -> &Layout {
        &self.largest
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// k varies fastest, so each part of the result is finished before the next begins.
    pub fn iter(&self) -> impl Iterator<Item = Part> {
        (0..self.count()).map(|index| self.part(index))
    }

    fn along(&self, axis: usize) -> usize {
        self.whole.axes[axis].size.div_ceil(self.largest.axes[axis].size.max(1)).max(1)
    }

    /// Whether several parts have the same elements of an operand.
    pub fn repeats(&self, operand: usize) -> bool {
        self.whole.axes.iter().enumerate().any(|(number, axis)| axis.strides[operand] == 0 && self.along(number) > 1)
    }

    /// Counts the parts along k.
    pub fn stretches(&self) -> usize {
        self.along(self.whole.axes.len() - 1)
    }

    pub fn part(&self, mut index: usize) -> Part {
        let mut layout = Layout::clone(&self.largest);
        if self.count == 1 {
            return Part::whole(layout);
        }
        let depth_parts = self.stretches();
        let (first, last) = (index.is_multiple_of(depth_parts), (index + 1).is_multiple_of(depth_parts));
        let (mut corner, batch_axes) = ([0; 3], layout.batch().len());
        for (number, axis) in layout.axes.iter_mut().enumerate().rev() {
            let start = index % self.along(number) * axis.size;
            number.checked_sub(batch_axes).into_iter().for_each(|own| corner[own] = start);
            index /= self.along(number);
            axis.size = axis.size.min(self.whole.axes[number].size - start);
            for (offset, stride) in layout.offsets.iter_mut().zip(axis.strides) {
                offset.iter_mut().for_each(|offset| *offset += start * stride);
            }
        }
        if self.has_epilogue && !last {
            let summed = layout.mnk()[2];
            (0..OUTPUT).filter(|&input| summed.strides[input] == 0).for_each(|input| layout.remove(input));
        }
        Part { layout, first, last, corner }
    }

    /// Gives an axis that would ease the first broken limit.
    fn axis_to_halve(&mut self, budget: &Budget) -> Option<usize> {
        let part = &self.largest;
        let k = part.axes.len() - 1;
        if part.axes[k].size > budget.depth {
            return Some(k);
        }
        // An axis k that is not summed over, such as the pairs of `rope`, holds values that are computed together.
        let axes = if part.axes[k].strides[OUTPUT] == 0 { k + 1 } else { k };
        let extent = |operand| if budget.packed { part.elements(operand) } else { part.span(operand) };
        let oversized = part.operands().find(|&operand| extent(operand) > budget.elements);
        if let Some(operand) = oversized.filter(|_| !budget.packed) {
            let reach = |&axis: &usize| part.axes[axis].size.saturating_sub(1) * part.axes[axis].strides[operand];
            return (0..axes).filter(|axis| reach(axis) > 0).max_by_key(reach);
        }
        let oversized = oversized.or((part.outputs() > budget.outputs).then_some(OUTPUT));
        if oversized.is_none() && (budget.work == u64::MAX || work(part) <= budget.work) {
            return None;
        }

        self.cheapest_axis(axes, oversized)
    }

    /// Finds the axis whose halving adds the least copying, among the first `axes` along which `oversized` varies.
    fn cheapest_axis(&mut self, axes: usize, oversized: Option<usize>) -> Option<usize> {
        let mut best = None;
        for number in 0..axes {
            let axis = self.largest.axes[number];
            if axis.size > 1 && oversized.is_none_or(|operand| axis.strides[operand] != 0) {
                self.resize(number, halve(axis.size));
                let traffic = self.traffic();
                self.resize(number, axis.size);
                if best.is_none_or(|(least, _)| traffic < least) {
                    best = Some((traffic, number));
                }
            }
        }
        best.map(|(_, axis)| axis)
    }

    /// Gives the cost of moving every part's operands. Counting the result once for each stretch of k, and an
    /// input even where the last part could be kept, steers towards parts that are near cubes.
    fn traffic(&self) -> f64 {
        let count: f64 = (0..self.whole.axes.len()).map(|axis| self.along(axis) as f64).product();
        let per_part = self.largest.operands().map(|operand| {
            let runs = if self.packed { CopyRanges::of(&self.largest, operand).count() } else { 0 };
            self.largest.elements(operand) as f64 + runs as f64 * ELEMENTS_PER_RUN
        });
        count * per_part.sum::<f64>()
    }
}

/// Rounds up so that later parts start on whole quads, and large ones on whole tiles.
fn halve(size: usize) -> usize {
    let unit = match size {
        2048.. => 256,
        256.. => 32,
        8.. => 4,
        _ => 1,
    };
    size.div_ceil(2).next_multiple_of(unit)
}
