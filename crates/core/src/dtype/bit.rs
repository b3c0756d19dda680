//! A bit for each value, which is set for 1 and clear for −1. A byte's first value is its top bit, as in NumPy's
//! `packbits`.

use super::{Coding, Format};
use crate::simd::{Quad, load, store};

pub static FORMAT: Format =
    Format { name: "bit", block: 8, planes: &[1], range: None, coding: Coding::Plain { decode, encode, dot: None } };

/// These are the values of each half of a byte.
static NIBBLES: [Quad; 16] = {
    let mut quads = [[-1.0; 4]; 16];
    let mut at = 0;
    while at < 64 {
        if (at / 4) >> (3 - at % 4) & 1 == 1 {
            quads[at / 4][at % 4] = 1.0;
        }
        at += 1;
    }
    quads
};

fn decode(bytes: &[u8], start: usize, stride: usize, line: &mut [f32]) {
    let done = if stride == 1 && start.is_multiple_of(8) { line.len() / 8 * 8 } else { 0 };
    for ([first, second], &byte) in line[..done].as_chunks_mut().0.as_chunks_mut().0.iter_mut().zip(&bytes[start / 8..])
    {
        store(first, load(&NIBBLES[usize::from(byte >> 4)]));
        store(second, load(&NIBBLES[usize::from(byte & 15)]));
    }
    for (index, value) in line.iter_mut().enumerate().skip(done) {
        let at = start + index * stride;
        *value = f32::from(bytes[at / 8] >> (7 - at % 8) & 1) * 2.0 - 1.0;
    }
}

fn encode(bytes: &mut [u8], start: usize, line: &[f32]) {
    for (byte, values) in bytes[start / 8..].iter_mut().zip(line.as_chunks::<8>().0) {
        *byte = values.iter().fold(0, |bits, &value| bits << 1 | u8::from(value > 0.0));
    }
}
