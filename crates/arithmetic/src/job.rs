//! A part as a worker is sent it: a header of words, then a dense copy of each input that the worker does not keep.

use crate::parts::{Kernel, MAX_ELEMENTS};
use tilemul_core::dtype::Dtype;
use tilemul_core::layout::{Axis, Layout, OPERANDS, OUTPUT};
use tilemul_core::partition::Part;
use tilemul_core::ranges::packed;

/// No job has more words. `src/js/workers/mailbox.ts` has room for this many.
pub const MAX_JOB_WORDS: usize = MAX_ELEMENTS + (1 << 14);

/// The first word of a kernel's description says which it is.
#[derive(Clone, Copy)]
pub enum Kind {
    Product,
    Elementwise,
    Softmax,
    Attention,
    LogSoftmax,
    Scores,
}

/// Where a worker finds its dense copy of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    pub dtype: Dtype,
    /// Whether the copy comes with the job.
    pub is_sent: bool,
    /// The worker keeps the copy under this number.
    pub kept_as: Option<u32>,
}

impl Source {
    pub const FLOATS: Self = Self { dtype: Dtype::F32, is_sent: true, kept_as: None };

    pub fn words(self, elements: usize) -> usize {
        self.dtype.format().storage_bytes(elements).next_multiple_of(16) / 4
    }
}

/// Reads words that this same module wrote, so they need no checks.
pub struct Words<'a>(pub &'a [u32]);

impl Words<'_> {
    pub fn word(&mut self) -> u32 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    pub fn size(&mut self) -> usize {
        self.word() as usize
    }

    pub fn flag(&mut self) -> bool {
        self.word() == 1
    }

    pub fn float(&mut self) -> f32 {
        f32::from_bits(self.word())
    }
}

pub struct Job<'a> {
    /// The layout is over the dense copies.
    pub part: Part,
    pub sources: [Source; OUTPUT],
    /// These are the numbers of kept copies that will not be used again.
    pub forgotten: &'a [u32],
    pub kernel: Words<'a>,
    pub copies: &'a [f32],
}

pub fn header(part: &Part, sources: &[Source; OUTPUT], forgotten: &[u32], kernel: &dyn Kernel) -> Vec<u32> {
    let (layout, mut words) = (packed(&part.layout), Vec::with_capacity(128));
    words.extend([0, part.first.into(), part.last.into(), layout.axes.len() as u32]);
    words.extend(part.corner.map(|start| start as u32));
    for axis in &layout.axes {
        words.push(axis.size as u32);
        words.extend(axis.strides.map(|stride| stride as u32));
    }
    for (offset, Source { dtype, is_sent, kept_as }) in layout.offsets.iter().zip(*sources) {
        words.extend([offset.is_some().into(), dtype as u32, is_sent.into(), kept_as.map_or(0, |number| number + 1)]);
    }
    words.push(forgotten.len() as u32);
    words.extend(forgotten);
    kernel.describe(&mut words);
    words.resize(words.len().next_multiple_of(4), 0);
    words[0] = words.len() as u32;
    words
}

impl<'a> Job<'a> {
    pub fn read(job: &'a [f32]) -> Self {
        let (header, copies) = job.split_at(job[0].to_bits() as usize);
        let mut words = Words(bytemuck::cast_slice(&header[1..]));
        let (first, last, rank, corner) = (words.flag(), words.flag(), words.size(), [(); 3].map(|()| words.size()));
        let axis = |_| Axis { size: words.size(), strides: [(); OPERANDS].map(|()| words.size()) };
        let (mut layout, mut sources) = (Layout::new((0..rank).map(axis).collect(), &[]), [Source::FLOATS; OUTPUT]);
        for (offset, source) in layout.offsets.iter_mut().zip(&mut sources) {
            *offset = words.flag().then_some(0);
            *source =
                Source { dtype: Dtype::ALL[words.size()], is_sent: words.flag(), kept_as: words.word().checked_sub(1) };
        }
        let count = words.size();
        let (forgotten, kernel) = words.0.split_at(count);
        Self { part: Part { layout, first, last, corner }, sources, forgotten, kernel: Words(kernel), copies }
    }
}
