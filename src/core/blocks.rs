//! Cuts a layout into a grid of blocks that each fit a budget.

use super::layout::{Layout, OPERANDS, OUTPUT};
use super::ranges::CopyRanges;
use std::borrow::Cow;

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// Blocks are copied out densely. Otherwise `elements` counts the gaps between their rows too.
    pub packed: bool,
    /// Of each operand.
    pub elements: usize,
    pub outputs: usize,
    pub depth: usize,
    pub work: u64,
    pub batch_axes: usize,
}

impl Budget {
    /// Blocks that take a few milliseconds on a laptop and under 50 on a phone. Work that is mostly
    /// copying gets blocks that stay in the L2 cache.
    pub fn cpu(layout: &Layout) -> Self {
        let elements = if layout.is_memory_bound() { 1 << 16 } else { 1 << 18 };
        Self {
            packed: true,
            elements,
            outputs: elements,
            depth: usize::MAX,
            work: CPU_BLOCK_WORK,
            batch_axes: usize::MAX,
        }
    }
}

/// In multiply-adds.
pub const CPU_BLOCK_WORK: u64 = 1 << 26;

/// On a slow GPU, moving an element takes about as long as this many multiply-adds.
pub const WORK_PER_ELEMENT: u64 = 32;
/// Starting the copy of a run takes about as long as copying this many elements.
const ELEMENTS_PER_RUN: f64 = 512.0;

pub fn work(layout: &Layout) -> u64 {
    layout.multiply_adds().max(layout.total_elements() * WORK_PER_ELEMENT)
}

pub struct Block {
    pub layout: Layout,
    /// Whether this block starts the sum over k for its part of the result, and whether it ends it.
    pub first: bool,
    pub last: bool,
}

pub struct Blocks<'a> {
    whole: &'a Layout,
    /// The first block, which none is larger than.
    largest: Cow<'a, Layout>,
    count: usize,
    packed: bool,
}

impl<'a> Blocks<'a> {
    /// All in one block.
    pub fn whole(whole: &'a Layout, packed: bool) -> Self {
        Self { whole, largest: Cow::Borrowed(whole), count: whole.outputs().min(1), packed }
    }

    pub fn new(whole: &'a Layout, budget: &Budget) -> Self {
        let mut blocks = Self::whole(whole, budget.packed);
        for walked in 0..whole.batch().len().saturating_sub(budget.batch_axes) {
            blocks.resize(walked, 1);
        }
        blocks.cut(&|blocks| blocks.axis_to_halve(budget))
    }

    /// Cuts k into stretches of `depth`, and the other axes until a block `suits`.
    pub fn tiled(whole: &'a Layout, depth: usize, suits: &dyn Fn(&Layout) -> bool) -> Self {
        let (mut blocks, k) = (Self::whole(whole, true), whole.axes.len() - 1);
        blocks.resize(k, depth.min(whole.axes[k].size));
        blocks.cut(&|blocks| (!suits(&blocks.largest)).then(|| blocks.cheapest_axis(k, None))?)
    }

    /// Doubles the stretches of k for as long as a block `fits`.
    pub fn deepened(mut self, fits: &dyn Fn(&Layout) -> bool) -> Self {
        let k = self.whole.axes.len() - 1;
        while self.count > 0 && self.stretches() > 1 {
            let depth = self.largest.axes[k].size;
            self.resize(k, self.whole.axes[k].size.min(2 * depth));
            if !fits(&self.largest) {
                self.resize(k, depth);
                break;
            }
        }
        self.cut(&|_| None)
    }

    /// Cuts further, along any axis but k, until a block is no more than `most_work`.
    pub fn paced(self, most_work: u64) -> Self {
        let k = self.whole.axes.len() - 1;
        self.cut(&|blocks| (work(&blocks.largest) > most_work).then(|| blocks.cheapest_axis(k, None))?)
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

    pub fn largest(&self) -> &Layout {
        &self.largest
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// k varies fastest, so each part of the result is finished before the next begins.
    pub fn iter(&self) -> impl Iterator<Item = Block> {
        (0..self.count()).map(|index| self.block(index))
    }

    fn along(&self, axis: usize) -> usize {
        self.whole.axes[axis].size.div_ceil(self.largest.axes[axis].size.max(1)).max(1)
    }

    /// The blocks along k.
    pub fn stretches(&self) -> usize {
        self.along(self.whole.axes.len() - 1)
    }

    pub fn block(&self, mut index: usize) -> Block {
        let mut layout = Layout::clone(&self.largest);
        if self.count == 1 {
            return Block { layout, first: true, last: true };
        }
        let depth_blocks = self.stretches();
        let (first, last) = (index.is_multiple_of(depth_blocks), (index + 1).is_multiple_of(depth_blocks));
        for (number, axis) in layout.axes.iter_mut().enumerate().rev() {
            let start = index % self.along(number) * axis.size;
            index /= self.along(number);
            axis.size = axis.size.min(self.whole.axes[number].size - start);
            for (offset, stride) in layout.offsets.iter_mut().zip(axis.strides) {
                offset.iter_mut().for_each(|offset| *offset += start * stride);
            }
        }
        // An input that is not summed over, such as a bias, joins the finished sum.
        let summed = layout.mnk()[2];
        (0..OUTPUT).filter(|&input| !last && summed.strides[input] == 0).for_each(|input| layout.remove(input));
        Block { layout, first, last }
    }

    /// An axis that would ease the first broken limit.
    fn axis_to_halve(&mut self, budget: &Budget) -> Option<usize> {
        let block = &self.largest;
        let k = block.axes.len() - 1;
        if block.axes[k].size > budget.depth {
            return Some(k);
        }
        let extent = |operand| if budget.packed { block.elements(operand) } else { block.span(operand) };
        let oversized = (0..OPERANDS).find(|&operand| extent(operand) > budget.elements);
        if let Some(operand) = oversized.filter(|_| !budget.packed) {
            return (0..=k)
                .max_by_key(|&axis| block.axes[axis].size.saturating_sub(1) * block.axes[axis].strides[operand]);
        }
        let oversized = oversized.or((block.outputs() > budget.outputs).then_some(OUTPUT));
        if oversized.is_none() && (budget.work == u64::MAX || work(block) <= budget.work) {
            return None;
        }

        self.cheapest_axis(k + 1, oversized)
    }

    /// Of the first `axes` along which `oversized` varies, the one whose halving adds the least copying.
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

    /// The cost of moving every block's operands. Counting the result once for each stretch of k, and an
    /// input even where the last block could be kept, steers towards blocks that are near cubes.
    fn traffic(&self) -> f64 {
        let count: f64 = (0..self.whole.axes.len()).map(|axis| self.along(axis) as f64).product();
        let per_block = (0..OPERANDS).map(|operand| {
            let runs = if self.packed { CopyRanges::of(&self.largest, operand).count() } else { 0 };
            self.largest.elements(operand) as f64 + runs as f64 * ELEMENTS_PER_RUN
        });
        count * per_block.sum::<f64>()
    }
}

/// Rounds up so that later blocks start on whole quads, and large ones on whole tiles.
fn halve(size: usize) -> usize {
    let unit = match size {
        2048.. => 256,
        256.. => 32,
        8.. => 4,
        _ => 1,
    };
    size.div_ceil(2).next_multiple_of(unit)
}
