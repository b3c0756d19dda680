//! Operands in wasm memory. CPU kernels see them as lines of f32, whatever their dtype and stride.

use crate::dtype::codes::{Codes, SubBlock, Unpacked};
use crate::dtype::{Coding, Dtype, Format, MAX_PLANES, Operand, Planes, PlanesMut};
use crate::error::{Error, Result, error};
use crate::ranges::{CopyRanges, Strip};
use std::ops::Range;

/// A line has this many elements, so that a few fit the L1 cache, and the stack.
pub const LINE: usize = 1024;

fn no_room<T>(length: usize) -> Error {
    let bytes = length as u64 * size_of::<T>() as u64;
    error!(OutOfMemory, "wasm memory has no room for {bytes} more bytes")
}

/// Gives an error where `vec!` would abort.
pub fn zeroed<T: bytemuck::Zeroable>(length: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(length).map_err(|()| no_room::<T>(length))
}

/// Gives an empty vector with room for `length` values, whose memory has not been touched.
pub fn reserved<T>(length: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(length).map_err(|_| no_room::<T>(length))?;
    Ok(values)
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

    /// Gives as many elements as `spare` holds. They are copied there only if they do not lie side by side as f32.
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
        let (Coding::Plain { dot: Some(dot), .. }, (sixteens, [])) = (&self.format().coding, values.as_chunks::<16>())
        else {
            return None;
        };
        dot(&self.planes[0][(self.operand.offset + start) * self.format().planes[0]..], bytemuck::cast_slice(sixteens))
    }

    pub fn dtype(&self) -> Dtype {
        self.operand.dtype
    }

    pub fn format(&self) -> &'static Format {
        self.operand.dtype.format()
    }

    pub fn blocks(&self, start: usize, count: usize) -> Planes<'a> {
        self.format().blocks(&self.planes, self.operand.offset + start, count)
    }

    /// Makes a dense copy of some runs, as a storage of its own.
    pub fn gather(&self, ranges: &CopyRanges, copy: &mut [f32]) {
        let (format, Strip { length, stride, count }) = (self.format(), ranges.strip());
        let runs = || {
            ranges.strips().flat_map(|(at, start)| (0..count).map(move |run| (at + run * length, start + run * stride)))
        };
        if self.operand.dtype.of_copy(ranges) == Dtype::F32 {
            return runs().for_each(|(at, start)| self.copy(start, 1, &mut copy[at..][..length]));
        }
        for (plane, block_bytes) in format.planes.iter().enumerate() {
            let to: &mut [u8] =
                &mut bytemuck::cast_slice_mut(copy)[format.bytes_in(plane, ranges.elements(), 0..0).start..];
            let bytes = |elements: usize| elements / format.block * block_bytes;
            for (at, start) in runs() {
                let source = &self.planes[plane][bytes(self.operand.offset + start)..][..bytes(length)];
                to[bytes(at)..][..source.len()].copy_from_slice(source);
            }
        }
    }

    /// Unpacks whole blocks of a format that has these codes.
    pub fn unpack<'b>(
        &'b self,
        codes: &Codes,
        start: usize,
        count: usize,
        out: &'b mut Unpacked,
    ) -> (&'b [SubBlock], &'b Unpacked) {
        codes.unpack_values(self.format(), &self.planes, self.operand.offset + start, count, out)
    }
}

pub struct Writer<'a> {
    operand: Operand,
    words: &'a mut [f32],
    /// This is a value that the operation cannot take, or that does not fit the dtype.
    pub invalid: Option<f32>,
    /// These elements of the storage hold all the values that did not fit.
    pub misfits: Option<Range<usize>>,
}

impl<'a> Writer<'a> {
    pub fn new(operand: Operand, words: &'a mut [f32]) -> Self {
        Self { operand, words, invalid: None, misfits: None }
    }

    pub fn of_floats(values: &'a mut [f32]) -> Self {
        Self::new(Operand::whole(Dtype::F32, values.len()), values)
    }

    pub fn dtype(&self) -> Dtype {
        self.operand.dtype
    }

    /// Gives the storage from the operand's first element on. Only a copy has a result that is not f32.
    pub fn floats(&mut self) -> &mut [f32] {
        debug_assert_eq!(self.operand.dtype, Dtype::F32);
        &mut self.words[self.operand.offset..]
    }

    pub fn write(&mut self, start: usize, line: &[f32]) {
        let Operand { dtype, offset, capacity } = self.operand;
        if dtype.linked() == Dtype::F32 {
            return self.words[offset + start..][..line.len()].copy_from_slice(line);
        }
        let (format, mut rest) = (dtype.format(), bytemuck::cast_slice_mut(self.words));
        let mut planes: PlanesMut = Default::default();
        for index in (0..format.planes.len()).rev() {
            (rest, planes[index]) = rest.split_at_mut(format.bytes_in(index, capacity, 0..0).start);
        }
        let Some(own) = format.encode(&mut planes, offset + start, line) else { return };
        self.invalid = self.invalid.or(Some(line[own.start]));
        let own = offset + start + own.start..offset + start + own.end;
        let known = self.misfits.get_or_insert(own.clone());
        *known = known.start.min(own.start)..known.end.max(own.end);
    }

    /// Has `compute` give as many elements as `spare` holds. They pass through there only if they must be converted.
    pub fn fill(&mut self, start: usize, spare: &mut [f32], compute: &mut dyn FnMut(&mut [f32])) {
        if self.operand.dtype.linked() == Dtype::F32 {
            return compute(&mut self.floats()[start..][..spare.len()]);
        }
        compute(spare);
        self.write(start, spare);
    }

    /// Puts a dense copy of some runs in its place.
    pub fn scatter(&mut self, ranges: &CopyRanges, copy: &[f32]) {
        let Strip { length, stride, count } = ranges.strip();
        for (at, start) in ranges.strips() {
            (0..count).for_each(|run| self.write(start + run * stride, &copy[at + run * length..][..length]));
        }
    }

    /// Copies whole blocks from an operand of the same dtype, as they are, to the elements from `start` on.
    pub fn copy_blocks(&mut self, from: &Reader, elements: Range<usize>, start: usize) {
        for plane in 0..from.format().planes.len() {
            let source = from.operand.bytes_in(plane, elements.clone());
            let target = self.operand.bytes_in(plane, start..start + elements.len());
            bytemuck::cast_slice_mut::<_, u8>(self.words)[target]
                .copy_from_slice(&bytemuck::cast_slice(from.words)[source]);
        }
    }
}

pub fn required<'a, 'b>(inputs: &'a [Option<Reader<'b>>], index: usize) -> &'a Reader<'b> {
    inputs[index].as_ref().expect("the input is required")
}
