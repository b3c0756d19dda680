//! A signed byte for each value, with no scale.

use super::{Bounds, Coding, Format};
use crate::simd::{Quad, byte_lifter, dot_widened, load_bytes, store_widened, sum_lanes, widen_codes};

pub static FORMAT: Format = Format {
    name: "i8",
    block: 1,
    planes: &[1],
    // A tie rounds to the even integer.
    range: Some(Bounds { words: "from -128 to 127", finite: -128.5..127.5, has_specials: false }),
    coding: Coding::Plain { decode, encode, dot: Some(dot) },
};

fn decode(bytes: &[u8], start: usize, stride: usize, line: &mut [f32]) {
    let done = if stride == 1 { store_widened(bytes[start..].as_chunks().0, line, widen_codes) } else { 0 };
    for (index, value) in line.iter_mut().enumerate().skip(done) {
        *value = f32::from(bytes[start + index * stride] as i8);
    }
}

/// The sums are 2²⁴ times too large until the end, so large values may overflow where the dot product would not.
fn dot(bytes: &[u8], values: &[[Quad; 4]]) -> Option<f32> {
    let lift = byte_lifter();
    let (sum, _) = dot_widened(bytes.as_chunks().0, values, |codes| Some(lift(load_bytes(codes))));
    Some(sum_lanes(sum) / (1 << 24) as f32).filter(|sum| sum.is_finite())
}

fn encode(bytes: &mut [u8], start: usize, line: &[f32]) {
    bytes[start..].iter_mut().zip(line).for_each(|(byte, value)| *byte = value.round_ties_even() as i8 as u8);
}
