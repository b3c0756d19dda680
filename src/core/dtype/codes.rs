//! What GGUF's block formats share: a value is scale · code − min, where the code is a small integer. Each format
//! unpacks its codes to signed bytes, in runs of 16, and everything else works on those.

use super::{Coding, Format, Planes, PlanesMut};
use crate::core::simd::{F32x4, Quad, mul, splat, store, sub, widen_codes};
use crate::shaders::{self, Module};
use half::f16;

pub const RUN: usize = 16;
/// Two runs. They share a min, and in most formats a scale.
pub const GROUP: usize = 32;
/// The most values that are unpacked at once.
pub const UNPACKED: usize = 1024;

pub type Run = [u8; RUN];
pub type Group = [[Quad; RUN / 4]; 2];

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Unpacked {
    pub runs: [F32x4; UNPACKED / RUN],
    pub scales: [f32; UNPACKED / RUN],
    /// For each group. They stay 0 in a format that has none.
    pub mins: [f32; UNPACKED / GROUP],
}

#[derive(Debug)]
pub struct Codes {
    /// Does for the readers what `unpack` does.
    pub module: &'static Module,
    /// Takes the bytes of some whole blocks. Codes of 8 bits need no unpacking, and are read where they lie.
    pub unpack: fn(planes: Planes, out: &mut Unpacked),
    /// The dot product of some whole blocks with values that `fused_dot::takes`, if it can skip `unpack`.
    pub dot: Option<fn(planes: Planes, values: &[Group]) -> f32>,
    /// Whether each run has a scale of its own.
    pub scales_runs: bool,
    pub has_mins: bool,
    /// Whether a file has the second plane's bytes before the first's.
    pub scale_is_first: bool,
    /// The bits of a code, if values can be rounded to this format.
    pub rounded_bits: Option<usize>,
}

pub const fn format(
    name: &'static str,
    block: usize,
    planes: &'static [usize],
    range: Option<(&'static str, f32)>,
    codes: Codes,
) -> Format {
    Format {
        name,
        block,
        planes,
        reader: &shaders::ACCESS_READ_BLOCKS,
        quad_reader: &shaders::ACCESS_READ_BLOCKS_QUADS,
        writer: &shaders::ACCESS_WRITE_BLOCKS,
        quad_writer: None,
        range,
        coding: Coding::Codes(codes),
    }
}

impl Codes {
    /// The index of a run's scale.
    #[inline(always)]
    pub fn scale_of(&self, run: usize) -> usize {
        run >> u32::from(!self.scales_runs)
    }

    /// Unpacks the blocks that hold `count` values from `start`.
    pub fn unpack_values<'a>(
        &self,
        format: &Format,
        planes: &Planes<'a>,
        start: usize,
        count: usize,
        out: &'a mut Unpacked,
    ) -> (&'a [Run], &'a Unpacked) {
        let blocks = format.blocks(planes, start, count);
        (self.unpack)(blocks, out);
        (if self.rounded_bits == Some(8) { blocks[0].as_chunks().0 } else { bytemuck::cast_slice(&out.runs) }, out)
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
            let (runs, Unpacked { scales, mins, .. }) = self.unpack_values(format, planes, start, count, &mut unpacked);
            let (part, rest) = line.split_at_mut(count);
            let done = if skipped.is_multiple_of(RUN) { count / RUN * RUN } else { 0 };
            for (out, run) in part[..done].as_chunks_mut::<RUN>().0.iter_mut().zip(skipped / RUN..) {
                let (scale, min, quads) =
                    (splat(scales[self.scale_of(run)]), splat(mins[run / 2]), out.as_chunks_mut().0);
                let [a, b, c, d] = widen_codes(&runs[run]);
                let mut put = |index: usize, codes| store(&mut quads[index], sub(mul(scale, codes), min));
                put(0, a);
                put(1, b);
                put(2, c);
                put(3, d);
            }
            for (value, at) in part[done..].iter_mut().zip(skipped + done..) {
                let code: i8 = bytemuck::cast_slice(runs)[at];
                *value = scales[self.scale_of(at / RUN)] * f32::from(code) - mins[at / GROUP];
            }
            (start, line) = (start + count * stride, rest);
        }
    }

    /// Rounds as llama.cpp does, so that the bytes are those of its files. `shaders/access/write_blocks.wgsl` is the twin.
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
                    ..RUN => codes[index] = code & 15,
                    _ => codes[index - RUN] |= code << 4,
                }
            }
            head[..2].copy_from_slice(&f16::from_f32(scale).to_le_bytes());
            if bits == 5 {
                head[2..6].copy_from_slice(&fifth_bits.to_le_bytes());
            }
        }
    }
}
