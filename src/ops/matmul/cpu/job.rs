//! One block of a product as a worker gets it: a header of words, then a dense copy of each input.

use super::IS_WIDE;
use crate::core::error::Result;
use crate::core::layout::{Axis, Layout, OUTPUT};
use crate::core::memory::Reader;
use crate::core::shape::MAX_RANK;
use crate::ops::activation::Activation;
use crate::ops::matmul::product::{BIAS, Epilogue, Matmul, Order, Precision, Schedule, Term};
use bytemuck::{Pod, Zeroable};
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    axes: [Axis; MAX_RANK + 2],
    rank: usize,
    has_bias: usize,
    accumulate: usize,
    activation: usize,
    is_distance: usize,
    is_wide: usize,
    alpha: f32,
    beta: f32,
}

pub const HEADER_WORDS: usize = (size_of::<Header>() / 4).next_multiple_of(4);

impl Header {
    /// The block's layout is over dense copies.
    pub fn of(block: &Matmul) -> Self {
        let Matmul { layout, epilogue, .. } = block;
        let mut header = Self {
            rank: layout.axes.len(),
            has_bias: layout.offsets[BIAS].is_some().into(),
            accumulate: epilogue.accumulate.into(),
            activation: epilogue.activation as usize,
            is_distance: (block.term == Term::SquaredDifference).into(),
            is_wide: IS_WIDE.load(Relaxed).into(),
            alpha: epilogue.alpha,
            beta: epilogue.beta,
            ..Self::zeroed()
        };
        header.axes[..layout.axes.len()].copy_from_slice(&layout.axes);
        header
    }
}

/// `c` holds the sums of the blocks before, and receives these.
pub fn compute(job: &[f32], c: &mut [f32]) -> Result {
    let header: Header = bytemuck::pod_read_unaligned(&bytemuck::cast_slice(job)[..size_of::<Header>()]);
    let Header { axes, rank, has_bias, accumulate, activation, is_distance, is_wide, alpha, beta } = header;
    IS_WIDE.store(is_wide == 1, Relaxed);
    let layout =
        Layout { axes: axes[..rank].into(), offsets: [Some(0), Some(0), (has_bias == 1).then_some(0), Some(0)] };
    let mut rest = &job[HEADER_WORDS..];
    let inputs: [_; OUTPUT] =
        std::array::from_fn(|input| rest.split_off(..layout.elements(input)).map(Reader::of_floats));
    let epilogue = Epilogue { accumulate: accumulate == 1, alpha, beta, activation: Activation::ALL[activation] };
    let term = if is_distance == 1 { Term::SquaredDifference } else { Term::Product };
    let schedule = Some(Schedule::whole(Order::Tiled));
    super::compute(
        &Matmul { layout, epilogue, term, precision: Precision::Highest, blocks: [1; 2], schedule },
        &inputs,
        c,
    )
}
