//! How values are stored. Each dtype is one file that describes it.

mod f16;
mod f32;

use crate::shaders::Module;
use std::ops::Range;

#[cfg_attr(target_arch = "wasm32", wasm_bindgen::prelude::wasm_bindgen)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dtype {
    F32,
    F16,
}

impl Dtype {
    pub fn format(self) -> &'static Format {
        match self {
            Self::F32 => &f32::FORMAT,
            Self::F16 => &f16::FORMAT,
        }
    }
}

pub const MAX_PLANES: usize = 4;
/// The coarsest binding alignment that WebGPU allows a device.
pub const PLANE_ALIGNMENT: usize = 256;

/// Values are stored in blocks. A block's parts, such as its codes and its scale, may each lie in a plane of their
/// own, so that a shader reads them aligned. A storage holds its planes one after the other.
#[derive(Debug)]
pub struct Format {
    pub name: &'static str,
    /// Values in a block.
    pub block: usize,
    /// A block's bytes in each plane.
    pub planes: &'static [usize],
    /// Reads at any offset and stride. Like the other three, it has one binding for each plane.
    pub reader: &'static Module,
    /// Reads four adjacent values, from a multiple of 4.
    pub quad_reader: &'static Module,
    pub writer: &'static Module,
    pub quad_writer: Option<&'static Module>,
    /// What a value must be to fit, if one may not. The writer then reports those that do not.
    pub range: Option<&'static str>,
    /// Fills a line with the values from `start` on, `stride` apart.
    pub decode: fn(planes: &[&[u8]; MAX_PLANES], start: usize, stride: usize, line: &mut [f32]),
    /// Stores a line from `start` on, and returns whether every value fitted.
    pub encode: fn(planes: &mut [&mut [u8]; MAX_PLANES], start: usize, line: &[f32]) -> bool,
}

impl Format {
    /// The bytes of a plane that hold some elements, in a storage of `capacity` elements.
    pub fn bytes_in(&self, plane: usize, capacity: usize, elements: Range<usize>) -> Range<usize> {
        let blocks = capacity.div_ceil(self.block);
        let start: usize =
            self.planes[..plane].iter().map(|bytes| (blocks * bytes).next_multiple_of(PLANE_ALIGNMENT)).sum();
        let bytes = self.planes[plane];
        start + elements.start / self.block * bytes..start + elements.end.div_ceil(self.block) * bytes
    }

    pub fn storage_bytes(&self, capacity: usize) -> usize {
        self.bytes_in(self.planes.len() - 1, capacity, 0..capacity).end
    }

    /// The last element, up to `element`, at which a binding may start in every plane.
    pub fn aligned_start(&self, element: usize) -> usize {
        let zeros = self.planes.iter().fold(PLANE_ALIGNMENT, |bits, bytes| bits | bytes).trailing_zeros();
        element - element % (self.block * (PLANE_ALIGNMENT >> zeros))
    }
}

/// Where a tensor's elements lie in their storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub dtype: Dtype,
    pub offset: usize,
    /// The elements of the whole storage.
    pub capacity: usize,
}

impl Operand {
    pub fn whole(dtype: Dtype, capacity: usize) -> Self {
        Self { dtype, offset: 0, capacity }
    }
}
