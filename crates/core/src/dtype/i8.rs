//! A signed byte for each value, with no scale.

use super::{Coding, Format};
use crate::simd::{Quad, add, byte_lifter, load, load_bytes, multiply_add, splat, store, sum_lanes, widen_codes};

pub static FORMAT: Format = Format {
    name: "i8",
    block: 1,
    planes: &[1],
    range: Some(("from -128 to 127", 127.5)),
    coding: Coding::Plain { decode, encode, dot: Some(dot) },
};

/// A tie rounds to the even integer.
pub fn fits(value: f32) -> bool {
    (-128.5..127.5).contains(&value)
}

fn decode(bytes: &[u8], start: usize, stride: usize, line: &mut [f32]) {
    let done = if stride == 1 { line.len() / 16 * 16 } else { 0 };
    for (out, codes) in
        line[..done].as_chunks_mut().0.as_chunks_mut::<4>().0.iter_mut().zip(bytes[start..].as_chunks().0)
    {
        let [a, b, c, d] = widen_codes(codes);
        store(&mut out[0], a);
        store(&mut out[1], b);
        store(&mut out[2], c);
        store(&mut out[3], d);
    }
    for (index, value) in line.iter_mut().enumerate().skip(done) {
        *value = f32::from(bytes[start + index * stride] as i8);
    }
}

/// The sums are 2²⁴ times too large until the end, so large values may overflow where the dot product would not.
fn dot(bytes: &[u8], values: &[[Quad; 4]]) -> Option<f32> {
    let lift = byte_lifter();
    let [mut s0, mut s1, mut s2, mut s3] = [splat(0.0); 4];
    for (codes, values) in bytes.as_chunks().0.iter().zip(values) {
        let [a, b, c, d] = lift(load_bytes(codes));
        s0 = multiply_add(a, load(&values[0]), s0);
        s1 = multiply_add(b, load(&values[1]), s1);
        s2 = multiply_add(c, load(&values[2]), s2);
        s3 = multiply_add(d, load(&values[3]), s3);
    }
    Some(sum_lanes(add(add(s0, s1), add(s2, s3))) / (1 << 24) as f32).filter(|sum| sum.is_finite())
}

fn encode(bytes: &mut [u8], start: usize, line: &[f32]) {
    bytes[start..].iter_mut().zip(line).for_each(|(byte, value)| *byte = value.round_ties_even() as i8 as u8);
}
