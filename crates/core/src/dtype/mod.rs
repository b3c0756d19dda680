//! How values are stored. Each dtype is one file that describes it.

mod bf16;
mod bit;
pub mod codes;
mod f16;
mod f32;
pub mod fused_dot;
mod i8;
mod q4_0;
mod q4_1;
mod q4_k;
mod q5_0;
mod q6_k;
mod q8_0;

use crate::error::{Result, error};
use crate::ranges::CopyRanges;
use crate::shape::{MAX_ELEMENTS, MAX_STORED, Shape};
use crate::simd::Quad;
use codes::Codes;
use std::ops::Range;

#[cfg_attr(target_arch = "wasm32", wasm_bindgen::prelude::wasm_bindgen)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dtype {
    F32,
    F16,
    Bf16,
    Q8_0,
    Q5_0,
    Q4_0,
    Q4K,
    Q5K,
    Q6K,
    Q4_1,
    Q5_1,
    I8,
    Bit,
}

impl Dtype {
    pub const ALL: [Self; 13] = {
        use Dtype::*;
        [F32, F16, Bf16, Q8_0, Q5_0, Q4_0, Q4K, Q5K, Q6K, Q4_1, Q5_1, I8, Bit]
    };

    /// Gives the dtype of a dense copy of some runs. It is this one, unless the runs split its blocks.
    pub fn of_copy(self, ranges: &CopyRanges) -> Self {
        if ranges.is_aligned(self.format().block) { self } else { Self::F32 }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::I8 | Self::Bit)
    }

    /// A match on this has only the arms that the module can reach.
    #[inline(always)]
    pub fn linked(self) -> Self {
        if crate::HAS_TENSORS { self } else { Self::F32 }
    }

    pub fn format(self) -> &'static Format {
        match self.linked() {
            Self::F32 => &f32::FORMAT,
            Self::F16 => &f16::FORMAT,
            Self::Bf16 => &bf16::FORMAT,
            Self::Q8_0 => &q8_0::FORMAT,
            Self::Q5_0 => &q5_0::FORMAT,
            Self::Q4_0 => &q4_0::FORMAT,
            Self::Q4K => &q4_k::FORMAT,
            Self::Q5K => &q4_k::WITH_FIFTH_BIT,
            Self::Q6K => &q6_k::FORMAT,
            Self::Q4_1 => &q4_1::FORMAT,
            Self::Q5_1 => &q4_1::WITH_FIFTH_BIT,
            Self::I8 => &i8::FORMAT,
            Self::Bit => &bit::FORMAT,
        }
    }
}

/// Three inputs of two planes each leave room for a result among WebGPU's eight bindings.
pub const MAX_PLANES: usize = 2;
pub type Planes<'a> = [&'a [u8]; MAX_PLANES];
pub type PlanesMut<'a> = [&'a mut [u8]; MAX_PLANES];
/// This is the coarsest binding alignment that WebGPU allows a device.
pub const PLANE_ALIGNMENT: usize = 256;

/// Values are stored in blocks. A block's parts, such as its codes and its scale, may each lie in a plane of their
/// own, so that a shader reads them aligned. A storage holds its planes one after the other.
#[derive(Debug)]
pub struct Format {
    pub name: &'static str,
    /// A block holds this many values.
    pub block: usize,
    /// These are a block's bytes in each plane.
    pub planes: &'static [usize],
    /// If some values do not fit, this says which do. The writer then reports the others.
    pub range: Option<Bounds>,
    pub coding: Coding,
}

#[derive(Debug)]
pub struct Bounds {
    /// This says in an error what a value must be.
    words: &'static str,
    finite: Range<f32>,
    /// Whether NaN and the infinities fit too.
    has_specials: bool,
}

impl Bounds {
    /// `limit` is the least size that a finite value may not have.
    const fn of_floats(words: &'static str, limit: f32) -> Self {
        Self { words, finite: (-limit).next_up()..limit, has_specials: true }
    }

    /// A block's values share a scale, which a NaN or an infinity would spoil.
    const fn of_blocks(words: &'static str, limit: f32) -> Self {
        Self { has_specials: false, ..Self::of_floats(words, limit) }
    }

    fn admits(&self, value: f32) -> bool {
        self.finite.contains(&value) || self.has_specials && !value.is_finite()
    }
}

pub type Dot = fn(bytes: &[u8], values: &[[Quad; 4]]) -> Option<f32>;

#[derive(Debug)]
pub enum Coding {
    /// Each value stands alone, with no scale.
    Plain {
        /// Fills a line with the values from `start` on, `stride` apart.
        decode: fn(bytes: &[u8], start: usize, stride: usize, line: &mut [f32]),
        encode: fn(bytes: &mut [u8], start: usize, line: &[f32]),
        /// Gives a dot product of whole sixteens, widening as it goes, so that reading memory overlaps the arithmetic.
        /// It may decline.
        dot: Option<Dot>,
    },
    Codes(Codes),
}

impl Format {
    pub fn codes(&self) -> Option<&Codes> {
        match &self.coding {
            Coding::Codes(codes) if crate::HAS_TENSORS => Some(codes),
            _ => None,
        }
    }

    /// Gives the block that a product's kernels for codes can take whole, or else 1.
    pub fn coded_block(&self) -> usize {
        self.codes().map_or(1, |_| self.block)
    }

    pub fn decode(&self, planes: &Planes, start: usize, stride: usize, line: &mut [f32]) {
        match &self.coding {
            Coding::Plain { decode, .. } => decode(planes[0], start, stride, line),
            Coding::Codes(_) => self.codes().into_iter().for_each(|it| it.decode(self, planes, start, stride, line)),
        }
    }

    pub fn blocks<'a>(&self, planes: &Planes<'a>, start: usize, count: usize) -> Planes<'a> {
        let (Range { start, end }, mut blocks) = (self.blocks_holding(start..start + count), *planes);
        for (plane, bytes) in blocks.iter_mut().zip(self.planes) {
            *plane = &plane[start * bytes..end * bytes];
        }
        blocks
    }

    /// Stores whole blocks from `start` on, and gives the range from the first value that did not fit to the last.
    pub fn encode(&self, planes: &mut PlanesMut, start: usize, line: &[f32]) -> Option<Range<usize>> {
        match &self.coding {
            Coding::Plain { encode, .. } => encode(planes[0], start, line),
            Coding::Codes(codes) => codes.encode(self, planes, start, line),
        }
        let bounds = self.range.as_ref()?;
        let is_invalid = |&value: &f32| !bounds.admits(value);
        Some(line.iter().position(is_invalid)?..line.iter().rposition(is_invalid)? + 1)
    }

    /// Gives what a value must be to fit.
    pub fn requirement(&self) -> String {
        format!("{} to fit {}", self.range.as_ref().map_or("", |bounds| bounds.words), self.name)
    }

    /// Gives an error for a format that only a file can fill. `name` is the method that would have.
    pub fn check_rounds(&self, name: &str) -> Result {
        match self.codes() {
            Some(Codes { rounded_bits: None, .. }) => Err(error!(
                InvalidArgument,
                "{name}: dtype must be one that values round to, but is {}, which comes only from fromBytes", self.name
            )),
            _ => Ok(()),
        }
    }

    /// `name` is what an error calls the thing with this shape.
    pub fn check_whole_blocks(&self, name: &str, shape: &Shape) -> Result {
        let Self { name: dtype, block, .. } = *self;
        if shape.last().unwrap_or(&1).is_multiple_of(block) {
            return Ok(());
        }
        Err(error!(
            ShapeMismatch,
            "{name} must have a last axis that is a multiple of {block} for {dtype}, but has shape {shape}"
        ))
    }

    /// A tensor is limited by its bytes, so a narrow dtype holds more values than an operation takes at once.
    pub fn max_elements(&self) -> usize {
        (4 * MAX_ELEMENTS / self.block_bytes()).saturating_mul(self.block).min(MAX_STORED)
    }

    pub fn block_bytes(&self) -> usize {
        self.planes.iter().sum()
    }

    /// Gives where a plane's share of a block lies in a file.
    pub fn in_file(&self, plane: usize) -> Range<usize> {
        let is_first = (plane == 1) == self.codes().is_some_and(|codes| codes.scale_is_first);
        let start = if is_first { 0 } else { self.block_bytes() - self.planes[plane] };
        start..start + self.planes[plane]
    }

    /// Gives the bytes of a plane that hold some elements, in a storage of `capacity` elements.
    pub fn bytes_in(&self, plane: usize, capacity: usize, elements: Range<usize>) -> Range<usize> {
        let blocks = capacity.div_ceil(self.block);
        let start: usize =
            self.planes[..plane].iter().map(|bytes| (blocks * bytes).next_multiple_of(PLANE_ALIGNMENT)).sum();
        let (held, bytes) = (self.blocks_holding(elements), self.planes[plane]);
        start + held.start * bytes..start + held.end * bytes
    }

    #[inline(always)]
    fn blocks_holding(&self, elements: Range<usize>) -> Range<usize> {
        // A block's length is a power of two, and this runs for every row of a matrix.
        let bits = self.block.trailing_zeros();
        elements.start >> bits..(elements.end >> bits) + usize::from(elements.end & (self.block - 1) != 0)
    }

    pub fn storage_bytes(&self, capacity: usize) -> usize {
        self.bytes_in(self.planes.len() - 1, capacity, 0..capacity).end
    }

    /// Gives the last element, up to `element`, at which a binding may start in every plane.
    pub fn aligned_start(&self, element: usize) -> usize {
        let zeros = self.planes.iter().fold(PLANE_ALIGNMENT, |bits, bytes| bits | bytes).trailing_zeros();
        element - element % (self.block * (PLANE_ALIGNMENT >> zeros))
    }
}

/// Where a tensor's elements lie in their storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    pub dtype: Dtype,
    pub offset: usize,
    /// The whole storage holds this many elements.
    pub capacity: usize,
}

impl Operand {
    pub fn bytes_in(self, plane: usize, elements: Range<usize>) -> Range<usize> {
        self.dtype.format().bytes_in(plane, self.capacity, self.offset + elements.start..self.offset + elements.end)
    }

    pub fn whole(dtype: Dtype, capacity: usize) -> Self {
        Self { dtype, offset: 0, capacity }
    }
}
