//! Between a file's bytes, where each block is whole, and a storage's planes.

use crate::heap::Heap;
use crate::read::Reader;
use crate::view::Tensor;
use std::{ops::Range, rc::Rc};
use tilemul_core::dtype::{Dtype, Format, PlanesMut};
use tilemul_core::error::{Result, error};
use tilemul_core::memory::zeroed;
use tilemul_core::shape::{Shape, count};
use tilemul_host::{HostArray, Pending, TimeSlice, property};

const CHUNK: usize = 1 << 15;

fn storage(
    format: &Format,
    count: usize,
    fill: &mut dyn FnMut(Range<usize>, &mut PlanesMut) -> Result,
) -> Result<HostArray> {
    let bytes = HostArray::bytes(format.storage_bytes(count).next_multiple_of(4).into())?;
    let mut memory: Vec<u8> = zeroed(CHUNK.min(count) * 4)?;
    for start in (0..count).step_by(CHUNK) {
        let elements = start..count.min(start + CHUNK);
        let mut planes: PlanesMut = memory.split_at_mut(format.bytes_in(0, count, elements.clone()).len()).into();
        fill(elements.clone(), &mut planes)?;
        for (index, plane) in planes.iter().enumerate().take(format.planes.len()) {
            let place = format.bytes_in(index, count, elements.clone());
            bytes.set_bytes(place.start, &plane[..place.len()]);
        }
    }
    Ok(bytes)
}

/// Rounds whole blocks. Values left over are for the shape's check to refuse.
pub fn encode(format: &Format, values: &HostArray) -> Result<HostArray> {
    let count =
        Shape::stored("values", &[values.length()], format.max_elements())?.count() / format.block * format.block;
    let mut line = zeroed(CHUNK.min(count))?;
    storage(format, count, &mut |elements, planes| {
        let line = &mut line[..elements.len()];
        values.get(elements.start, line);
        let Some(Range { start: index, .. }) = format.encode(planes, 0, line) else { return Ok(()) };
        let (index, value) = (elements.start + index, values.describe(elements.start + index));
        Err(error!(InvalidArgument, "values[{index}] must be {}, but is {value}", format.requirement()))
    })
}

/// Moves one plane's share of each block, in either direction.
fn exchange(format: &Format, plane: usize, file: &mut [u8], shares: &mut [u8], to_file: bool) {
    let (share, block) = (format.in_file(plane), format.block_bytes());
    if format.planes.len() == 1 {
        let shares = &mut shares[..file.len()];
        return if to_file { file.copy_from_slice(shares) } else { shares.copy_from_slice(file) };
    }
    // Every share is whole pairs of bytes, and too short to be worth a call of `memcpy`.
    for (block, own) in file.chunks_mut(block).zip(shares.chunks_mut(share.len())) {
        for (in_file, own) in block[share.clone()].as_chunks_mut::<2>().0.iter_mut().zip(own.as_chunks_mut().0) {
            if to_file { *in_file = *own } else { *own = *in_file }
        }
    }
}

fn file_bytes(format: &Format, elements: usize) -> usize {
    elements / format.block * format.block_bytes()
}

impl Tensor {
    pub fn from_bytes(heap: &Rc<Heap>, shape: Shape, dtype: Dtype, bytes: &HostArray) -> Result<Self> {
        let (format, count, given) = (dtype.format(), shape.count(), bytes.length());
        format.check_whole_blocks("the tensor", &shape)?;
        let wanted = file_bytes(format, count);
        if given != wanted as u64 {
            let name = format.name;
            return Err(error!(
                ShapeMismatch,
                "fromBytes: bytes must have {wanted} bytes for {name} of shape {shape}, but has {given}"
            ));
        }
        if format.planes.len() == 1 && wanted.is_multiple_of(4) {
            return Self::upload(heap, shape, dtype, bytes, count as u64);
        }
        let mut file = zeroed(file_bytes(format, CHUNK.min(count)))?;
        let stored = storage(format, count, &mut |elements, planes| {
            let file = &mut file[..file_bytes(format, elements.len())];
            bytes.subarray(file_bytes(format, elements.start)..wanted)?.copy_bytes(file)?;
            (0..format.planes.len()).for_each(|plane| exchange(format, plane, file, planes[plane], false));
            Ok(())
        })?;
        Self::upload(heap, shape, dtype, &stored, count as u64)
    }

    /// Overwrites rows from `row` on, with bytes as [`Self::read_bytes`] gives them.
    pub fn write_stored(&self, row: u64, bytes: &HostArray) -> Result {
        let (format, given) = (self.format(), bytes.length());
        let width = count(self.shape.get(1..).unwrap_or(&[])).max(format.block);
        let row_bytes = (width / format.block) as u64 * format.block_bytes() as u64;
        if !given.is_multiple_of(row_bytes) {
            return Err(error!(
                ShapeMismatch,
                "writeBytes: bytes must be whole rows of {row_bytes} bytes, but has {given}"
            ));
        }
        let target = self.rows_to_write("writeBytes: bytes", row, given / row_bytes * width as u64)?;
        target.copy_from(&Self::from_bytes(&self.heap, target.shape.clone(), self.dtype(), bytes)?)
    }

    /// Takes the bytes as they are now.
    pub fn read_bytes(&self) -> Result<Pending<'static, HostArray>> {
        let (format, count) = (self.format(), self.shape.count());
        // Whole words come back, one plane after the other.
        let (mut starts, mut ranges, mut length) = ([0; 2], [0..0, 0..0], 0);
        for plane in (0..format.planes.len()).filter(|_| count > 0) {
            let bytes = self.operand.bytes_in(plane, 0..count);
            (starts[plane], ranges[plane]) = (length * 4 + bytes.start % 4, bytes.start / 4..bytes.end.div_ceil(4));
            length += ranges[plane].len();
        }
        let reader = Reader::new(&self.heap, HostArray::allocate(length)?, true);
        for words in ranges {
            reader.append(self, words)?;
        }
        let words = reader.finish(self)?;
        Ok(Box::pin(async move {
            let stored = HostArray::bytes(property(words.await?.as_js(), "buffer"))?;
            if format.planes.len() == 1 && length * 4 == file_bytes(format, count) {
                return Ok(stored);
            }
            let bytes = HostArray::bytes(file_bytes(format, count).into())?;
            let mut memory: Vec<u8> = zeroed(2 * file_bytes(format, CHUNK.min(count)))?;
            for start in (0..count).step_by(CHUNK) {
                let (_slice, end) = (TimeSlice::start().await, count.min(start + CHUNK));
                let (file, shares) = memory.split_at_mut(file_bytes(format, end - start));
                for (plane, (first, size)) in starts.iter().zip(format.planes).enumerate() {
                    let place = first + start / format.block * size..first + end / format.block * size;
                    stored.subarray(place.clone())?.copy_bytes(&mut shares[..place.len()])?;
                    exchange(format, plane, file, shares, true);
                }
                bytes.set_bytes(file_bytes(format, start), file);
            }
            Ok(bytes)
        }))
    }
}
