//! What GGUF's block formats share: a value is scale · code − min, where the code is a small integer. Each format
//! unpacks its codes to signed bytes, in sub-blocks of 16, and everything else works on those.

use super::{Bounds, Coding, Format, Planes, PlanesMut};
use crate::simd::{F32x4, Quad, mul, splat, store, sub, widen_codes};
use half::f16;

pub const SUB_BLOCK: usize = 16;
/// A group is two sub-blocks. They share a min, and in most formats a scale.
pub const GROUP: usize = 32;
/// At most this many values are unpacked at once.
pub const UNPACKED: usize = 1024;

pub type SubBlock = [u8; SUB_BLOCK];
pub type Group = [[Quad; SUB_BLOCK / 4]; 2];

/// Fills `dots` with the dot products of a row with as many lines of weights, which lie back to back.
pub type FusedDot = fn(lines: Planes, row: &mut Row, dots: &mut [f32]);

pub struct Row<'a> {
    pub values: &'a [Group],
    /// A format that has mins needs the sum of each group.
    pub sums: &'a [f32],
    /// This has room for a float for each group of the weights.
    pub spare: &'a mut [f32],
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Unpacked {
    pub sub_blocks: [F32x4; UNPACKED / SUB_BLOCK],
    pub scales: [f32; UNPACKED / SUB_BLOCK],
    /// Each group has a min, which stays 0 in a format that has none.
    pub mins: [f32; UNPACKED / GROUP],
}

#[derive(Debug)]
pub struct Codes {
    /// Takes the bytes of some whole blocks, and fills in their codes, scales and mins.
    pub unpack: fn(planes: Planes, out: &mut Unpacked),
    /// This multiplies by a row that `fused_dot::takes`, if the format can do that without `unpack`.
    pub dot: Option<FusedDot>,
    /// Whether each sub-block has a scale of its own.
    pub scales_sub_blocks: bool,
    pub has_mins: bool,
    /// Whether the first plane holds the codes as signed bytes already, so that `unpack` leaves them where they lie.
    pub are_bytes: bool,
    /// Whether a file has the second plane's bytes before the first's.
    pub scale_is_first: bool,
    /// A code has this many bits, if values can be rounded to this format.
    pub rounded_bits: Option<usize>,
}

pub const fn format(
    name: &'static str,
    block: usize,
    planes: &'static [usize],
    range: Option<Bounds>,
    codes: Codes,
) -> Format {
    Format { name, block, planes, range, coding: Coding::Codes(codes) }
}

impl Codes {
    #[inline(always)]
    pub fn scale_of(&self, sub_block: usize) -> usize {
        sub_block >> u32::from(!self.scales_sub_blocks)
    }

    /// Unpacks the blocks that hold `count` values from `start`.
    pub fn unpack_values<'a>(
        &self,
        format: &Format,
        planes: &Planes<'a>,
        start: usize,
        count: usize,
        out: &'a mut Unpacked,
    ) -> (&'a [SubBlock], &'a Unpacked) {
        let blocks = format.blocks(planes, start, count);
        (self.unpack)(blocks, out);
        (if self.are_bytes { blocks[0].as_chunks().0 } else { bytemuck::cast_slice(&out.sub_blocks) }, out)
    }

    pub(super) fn decode(
        &self,
        format: &Format,
        planes: &Planes,
        mut start: usize,
        stride: usize,
        mut line: &mut [f32],
    ) {
        let mut unpacked: Unpacked = bytemuck::Zeroable::zeroed();
        while !line.is_empty() {
            let skipped = start % format.block;
            let count = if stride == 1 { line.len().min(UNPACKED - skipped) } else { 1 };
            let (sub_blocks, Unpacked { scales, mins, .. }) =
                self.unpack_values(format, planes, start, count, &mut unpacked);
            let (part, rest) = line.split_at_mut(count);
            let done = if skipped.is_multiple_of(GROUP) { count / GROUP * GROUP } else { 0 };
            let groups = sub_blocks[skipped / SUB_BLOCK..].as_chunks::<2>().0;
            let outs: &mut [Group] = bytemuck::cast_slice_mut(&mut part[..done]);
            for ((out, codes), group) in outs.iter_mut().zip(groups).zip(skipped / GROUP..UNPACKED / GROUP) {
                let min = splat(mins[group]);
                let mut put = |half: usize| {
                    let scale = splat(scales[self.scale_of(2 * group + half) % scales.len()]);
                    let [a, b, c, d] = widen_codes(&codes[half]);
                    store(&mut out[half][0], sub(mul(scale, a), min));
                    store(&mut out[half][1], sub(mul(scale, b), min));
                    store(&mut out[half][2], sub(mul(scale, c), min));
                    store(&mut out[half][3], sub(mul(scale, d), min));
                };
                put(0);
                put(1);
            }
            for (value, at) in part[done..].iter_mut().zip(skipped + done..) {
                let code: i8 = bytemuck::cast_slice(sub_blocks)[at];
                *value = scales[self.scale_of(at / SUB_BLOCK)] * f32::from(code) - mins[at / GROUP];
            }
            (start, line) = (start + count * stride, rest);
        }
    }

    /// Rounds as llama.cpp does, so that the bytes are those of its files. `shaders/access/write_blocks.wgsl` is the
    /// twin.
    pub(super) fn encode(&self, format: &Format, [codes, heads]: &mut PlanesMut, start: usize, line: &[f32]) {
        let Some(bits) = self.rounded_bits else { return };
        for (values, block) in line.as_chunks::<GROUP>().0.iter().zip(start / GROUP..) {
            let (codes, head) = (&mut codes[block * format.planes[0]..], &mut heads[block * format.planes[1]..]);
            let peak = values.iter().fold(0.0f32, |peak, &value| if value.abs() > peak.abs() { value } else { peak });
            // With few codes, the peak takes the one that has no opposite.
            let zero = f32::from(1u8 << (bits - 1));
            let scale = if bits == 8 { peak.abs() / 127.0 } else { peak / -zero };
            let (inverse, mut fifth_bits) = (if scale == 0.0 { 0.0 } else { 1.0 / scale }, 0u32);
            for (index, value) in values.iter().enumerate() {
                let code = (value * inverse + (zero + 0.5)).min(2.0 * zero - 1.0) as u8;
                fifth_bits |= u32::from(code >> 4) << index;
                match index {
                    _ if bits == 8 => codes[index] = (value * inverse).round() as i8 as u8,
                    ..SUB_BLOCK => codes[index] = code & 15,
                    _ => codes[index - SUB_BLOCK] |= code << 4,
                }
            }
            head[..2].copy_from_slice(&f16::from_f32(scale).to_le_bytes());
            if bits == 5 {
                head[2..6].copy_from_slice(&fifth_bits.to_le_bytes());
            }
        }
    }
}
