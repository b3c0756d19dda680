//! The upper half of an f32.

use super::{Bounds, Coding, Format};
use crate::simd::{Quad, dot_widened, store, sum_lanes, widen_upper_halves};
use half::bf16;

pub static FORMAT: Format = Format {
    name: "bf16",
    block: 1,
    planes: &[2],
    range: Some(Bounds::of_floats("at most 3.39e38 in size", f32::from_bits(0x7f7f_8000))),
    coding: Coding::Plain { decode, encode, dot: Some(dot) },
};

fn decode(bytes: &[u8], start: usize, stride: usize, line: &mut [f32]) {
    let done = if stride == 1 { line.len() / 4 * 4 } else { 0 };
    for (quad, halves) in line[..done].as_chunks_mut().0.iter_mut().zip(bytes[start * 2..].as_chunks().0) {
        store(quad, widen_upper_halves(halves));
    }
    for (index, value) in line.iter_mut().enumerate().skip(done) {
        *value = f32::from_bits(u32::from(u16::from_le_bytes(bytes.as_chunks().0[start + index * stride])) << 16);
    }
}

fn dot(bytes: &[u8], values: &[[Quad; 4]]) -> Option<f32> {
    let (sum, _) = dot_widened(bytes.as_chunks::<32>().0, values, |halves| {
        let fours = halves.as_chunks().0;
        Some([
            widen_upper_halves(&fours[0]),
            widen_upper_halves(&fours[1]),
            widen_upper_halves(&fours[2]),
            widen_upper_halves(&fours[3]),
        ])
    });
    Some(sum_lanes(sum))
}

fn encode(bytes: &mut [u8], start: usize, line: &[f32]) {
    for (half, &value) in bytes.as_chunks_mut().0[start..].iter_mut().zip(line) {
        *half = bf16::from_f32(value).to_le_bytes();
    }
}
