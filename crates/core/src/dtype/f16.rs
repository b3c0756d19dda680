use super::{Bounds, Coding, Format};
use crate::simd::{Quad, Widener, add, dot_sixteen, dot_widened, splat, store_widened, sum_lanes};
use half::f16;

pub static FORMAT: Format = Format {
    name: "f16",
    block: 1,
    planes: &[2],
    range: Some(Bounds::of_floats("at most 65504 in size", 65520.0)),
    coding: Coding::Plain { decode, encode, dot: Some(dot) },
};

pub fn decode(bytes: &[u8], start: usize, stride: usize, line: &mut [f32]) {
    let halves = &bytes.as_chunks().0[start..];
    let widener = Widener::load();
    let widen = |sixteen: &_| widener.normal(sixteen).unwrap_or_else(|| widener.any(sixteen));
    let done = if stride == 1 { store_widened(halves.as_flattened().as_chunks().0, line, widen) } else { 0 };
    for (index, value) in line.iter_mut().enumerate().skip(done) {
        *value = f16::from_le_bytes(halves[index * stride]).to_f32();
    }
}

/// The sums start anew after each unusual sixteen. If they lived across one, V8 would keep them all in memory.
fn dot(bytes: &[u8], values: &[[Quad; 4]]) -> Option<f32> {
    let halves = bytes.as_chunks().0;
    let (widener, mut total, mut done) = (Widener::load(), splat(0.0), 0);
    loop {
        let (sum, count) = dot_widened(&halves[done..], &values[done..], |halves| widener.normal(halves));
        (total, done) = (add(total, sum), done + count);
        let Some(values) = values.get(done) else { return Some(sum_lanes(total)) };
        (total, done) = (add(total, dot_sixteen(widener.any(std::hint::black_box(&halves[done])), values)), done + 1);
    }
}

fn encode(bytes: &mut [u8], start: usize, line: &[f32]) {
    for (half, &value) in bytes.as_chunks_mut().0[start..].iter_mut().zip(line) {
        *half = f16::from_f32(value).to_le_bytes();
    }
}
