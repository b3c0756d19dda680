//! Operands in wasm memory. CPU kernels see them as lines of f32, whatever their dtype and stride.

use super::dtype::codes::{Codes, Run, Unpacked};
use super::dtype::{Coding, Dtype, Format, MAX_PLANES, Operand, Planes, PlanesMut};
use super::error::{Result, error};

/// Elements in a line: a few such fit the L1 cache, and the stack.
pub const LINE: usize = 1024;

/// An error where `vec!` would abort.
pub fn zeroed<T: bytemuck::Zeroable>(length: usize) -> Result<Vec<T>> {
    let bytes = length as u64 * size_of::<T>() as u64;
    bytemuck::try_zeroed_vec(length).map_err(|()| error!(OutOfMemory, "wasm memory has no room for {bytes} more bytes"))
}

/// Indices count from the operand's first element.
pub struct Reader<'a> {
    operand: Operand,
    words: &'a [f32],
    planes: Planes<'a>,
}

impl<'a> Reader<'a> {
    /// `words` is the whole storage.
    pub fn new(operand: Operand, words: &'a [f32]) -> Self {
        let (format, mut planes) = (operand.dtype.format(), [&[][..]; MAX_PLANES]);
        for (index, plane) in planes.iter_mut().enumerate().take(format.planes.len()) {
            *plane = &bytemuck::cast_slice(words)[format.bytes_in(index, operand.capacity, 0..operand.capacity)];
        }
        Self { operand, words, planes }
    }

    pub fn of_floats(values: &'a [f32]) -> Self {
        Self::new(Operand::whole(Dtype::F32, values.len()), values)
    }

    /// As many elements as `spare` holds, which is used only where they do not lie side by side as f32.
    #[inline]
    pub fn line<'b>(&self, start: usize, stride: usize, spare: &'b mut [f32]) -> &'b [f32]
    where
        'a: 'b,
    {
        if self.operand.dtype == Dtype::F32 && stride == 1 {
            return &self.words[self.operand.offset + start..][..spare.len()];
        }
        self.copy(start, stride, spare);
        spare
    }

    pub fn copy(&self, start: usize, stride: usize, line: &mut [f32]) {
        self.format().decode(&self.planes, self.operand.offset + start, stride, line);
    }

    /// With the elements from `start` on, if the dtype has a way that needs no copy.
    pub fn dot(&self, start: usize, values: &[f32]) -> Option<f32> {
        let (Coding::Floats { dot: Some(dot), .. }, (sixteens, [])) = (&self.format().coding, values.as_chunks::<16>())
        else {
            return None;
        };
        Some(dot(self.planes[0][(self.operand.offset + start) * 2..].as_chunks().0, bytemuck::cast_slice(sixteens)))
    }

    pub fn format(&self) -> &'static Format {
        self.operand.dtype.format()
    }

    /// The bytes of some whole blocks.
    pub fn blocks(&self, start: usize, count: usize) -> Planes<'a> {
        self.format().blocks(&self.planes, self.operand.offset + start, count)
    }

    /// For whole blocks of a format with these codes.
    pub fn unpack<'b>(
        &'b self,
        codes: &Codes,
        start: usize,
        count: usize,
        out: &'b mut Unpacked,
    ) -> (&'b [Run], &'b Unpacked) {
        codes.unpack_values(self.format(), &self.planes, self.operand.offset + start, count, out)
    }
}

pub struct Writer<'a> {
    operand: Operand,
    words: &'a mut [f32],
    /// A value that the operation cannot take, or that does not fit the dtype.
    pub refused: Option<f32>,
}

impl<'a> Writer<'a> {
    pub fn new(operand: Operand, words: &'a mut [f32]) -> Self {
        Self { operand, words, refused: None }
    }

    pub fn of_floats(values: &'a mut [f32]) -> Self {
        Self::new(Operand::whole(Dtype::F32, values.len()), values)
    }

    /// From the operand's first element on. Only a copy has a result that is not f32.
    pub fn floats(&mut self) -> &mut [f32] {
        debug_assert_eq!(self.operand.dtype, Dtype::F32);
        &mut self.words[self.operand.offset..]
    }

    pub fn write(&mut self, start: usize, line: &[f32]) {
        let Operand { dtype, offset, capacity } = self.operand;
        let (format, mut rest) = (dtype.format(), bytemuck::cast_slice_mut(self.words));
        let mut planes: PlanesMut = Default::default();
        for index in (0..format.planes.len()).rev() {
            (rest, planes[index]) = rest.split_at_mut(format.bytes_in(index, capacity, 0..0).start);
        }
        self.refused = self.refused.or(format.encode(&mut planes, offset + start, line).map(|index| line[index]));
    }

    /// Copies whole blocks from an operand of the same dtype, as they are.
    pub fn copy_blocks(&mut self, from: &Reader, count: usize) {
        for plane in 0..from.format().planes.len() {
            let [source, target] = [from.operand, self.operand].map(|operand| operand.bytes_in(plane, 0..count));
            bytemuck::cast_slice_mut::<_, u8>(self.words)[target]
                .copy_from_slice(&bytemuck::cast_slice(from.words)[source]);
        }
    }
}
