//! Operands in wasm memory. Kernels see them as lines of f32, whatever their dtype and stride.

use super::simd;
use crate::core::error::{Result, error};

/// Elements in a line: a few such fit the L1 cache, and the stack.
pub const LINE: usize = 1024;

/// An error where `vec!` would abort.
pub fn zeroed<T: bytemuck::Zeroable>(length: usize) -> Result<Vec<T>> {
    let bytes = length as u64 * size_of::<T>() as u64;
    bytemuck::try_zeroed_vec(length).map_err(|()| error!(OutOfMemory, "wasm memory has no room for {bytes} more bytes"))
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    F32(&'a [f32]),
    F16(&'a [u16]),
}

pub enum Target<'a> {
    F32(&'a mut [f32]),
    F16(&'a mut [u16]),
}

impl<'a> Source<'a> {
    /// As many elements as `spare` holds, which is used only where they do not lie side by side as f32.
    #[inline]
    pub fn line<'b>(self, start: usize, stride: usize, spare: &'b mut [f32]) -> &'b [f32]
    where
        'a: 'b,
    {
        match self {
            Self::F32(values) if stride == 1 => &values[start..start + spare.len()],
            _ => {
                self.copy_line(start, stride, spare);
                spare
            }
        }
    }

    fn copy_line(self, start: usize, stride: usize, line: &mut [f32]) {
        let done = match self {
            Self::F16(halves) if stride == 1 => simd::widen(&halves[start..], line),
            _ => 0,
        };
        for (index, value) in line.iter_mut().enumerate().skip(done) {
            *value = match self {
                Self::F32(values) => values[start + index * stride],
                Self::F16(halves) => half::f16::from_bits(halves[start + index * stride]).to_f32(),
            };
        }
    }
}

impl Target<'_> {
    /// Returns whether a finite value became infinite.
    pub fn write(&mut self, start: usize, line: &[f32]) -> bool {
        let mut overflowed = false;
        match self {
            Self::F32(values) => values[start..start + line.len()].copy_from_slice(line),
            Self::F16(halves) => {
                for (half, &value) in halves[start..].iter_mut().zip(line) {
                    let narrow = half::f16::from_f32(value);
                    overflowed |= narrow.is_infinite() && value.is_finite();
                    *half = narrow.to_bits();
                }
            }
        }
        overflowed
    }
}
