//! The shaders that read and write each dtype.

use crate::shaders::{self, Module};
use tilemul_core::dtype::Dtype;

/// Each has one binding for each plane of its format.
#[derive(Clone, Copy)]
pub struct Accessors {
    /// Reads at any offset and stride.
    pub reader: &'static Module,
    /// Reads four adjacent values, from a multiple of 4.
    pub quad_reader: &'static Module,
    pub writer: &'static Module,
    pub quad_writer: Option<&'static Module>,
    /// A block format has the twin of its `unpack`, and a reader of its bare codes.
    pub codes: Option<[&'static Module; 2]>,
}

impl Accessors {
    pub fn of(dtype: Dtype) -> Self {
        use shaders::*;
        let plain = |reader, quad_reader, writer| Self { reader, quad_reader, writer, quad_writer: None, codes: None };
        let blocks = |unpack| Self {
            codes: Some([unpack, &ACCESS_READ_CODES]),
            ..plain(&ACCESS_READ_BLOCKS, &ACCESS_READ_BLOCKS_QUADS, &ACCESS_WRITE_BLOCKS)
        };
        match dtype.linked() {
            Dtype::F32 => Self {
                quad_writer: Some(&ACCESS_WRITE_F32_QUADS),
                ..plain(&ACCESS_READ_F32, &ACCESS_READ_F32_QUADS, &ACCESS_WRITE_F32)
            },
            Dtype::F16 => plain(&ACCESS_READ_F16, &ACCESS_READ_F16_QUADS, &ACCESS_WRITE_F16),
            Dtype::Bf16 => plain(&ACCESS_READ_BF16, &ACCESS_READ_BF16_QUADS, &ACCESS_WRITE_BF16),
            Dtype::I8 => plain(&ACCESS_READ_I8, &ACCESS_READ_I8_QUADS, &ACCESS_WRITE_I8),
            Dtype::Bit => plain(&ACCESS_READ_BIT, &ACCESS_READ_BIT_QUADS, &ACCESS_WRITE_SIGNS),
            Dtype::Q8_0 => blocks(&BLOCKS_Q8_0),
            Dtype::Q5_0 => blocks(&BLOCKS_Q5_0),
            Dtype::Q4_0 => blocks(&BLOCKS_Q4_0),
            Dtype::Q4K => blocks(&BLOCKS_Q4_K),
            Dtype::Q5K => blocks(&BLOCKS_Q5_K),
            Dtype::Q6K => blocks(&BLOCKS_Q6_K),
            Dtype::Q4_1 => blocks(&BLOCKS_Q4_1),
            Dtype::Q5_1 => blocks(&BLOCKS_Q5_1),
        }
    }
}
