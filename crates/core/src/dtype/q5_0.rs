//! An f16 scale, a word with the fifth bit of each code, then the nibbles as in q4_0. Codes are stored plus 16.

use super::codes::{Codes, Unpacked, format};
use super::{Bounds, Format, Planes, f16};
use crate::simd::{F32x4, and, in_registers, load_bytes, or, shift_right, splat_byte, sub_bytes};

pub static FORMAT: Format = format(
    "q5_0",
    32,
    &[16, 6],
    Some(Bounds::of_blocks("finite and at most 1.048e6 in size", 65520.0 * 16.0)),
    Codes {
        unpack,
        dot: None,
        scales_sub_blocks: false,
        has_mins: false,
        are_bytes: false,
        scale_is_first: true,
        rounded_bits: Some(5),
    },
);

/// Makes each of eight bits the fifth bit of a byte.
#[inline(always)]
fn spread(bits: u8) -> u64 {
    const ONES: u64 = 0x0101_0101_0101_0101;
    ((((u64::from(bits) * ONES) & 0x8040_2010_0804_0201) + 0x7f * ONES) >> 3) & (0x10 * ONES)
}

/// Joins a block's fifth bits to its two sub-blocks of nibbles.
#[inline(always)]
pub fn with_fifth_bits([first, second]: [F32x4; 2], [a, b, c, d]: [u8; 4]) -> [F32x4; 2] {
    [or(first, bytemuck::cast([spread(a), spread(b)])), or(second, bytemuck::cast([spread(c), spread(d)]))]
}

fn unpack([codes, heads]: Planes, out: &mut Unpacked) {
    let [nibble, zero] = in_registers([splat_byte(15), splat_byte(16)]);
    for ((sub_blocks, bytes), &[_, _, a, b, c, d]) in
        out.sub_blocks.as_chunks_mut().0.iter_mut().zip(codes.as_chunks().0).zip(heads.as_chunks().0)
    {
        let nibbles = [and(load_bytes(bytes), nibble), and(shift_right(load_bytes(bytes), 4), nibble)];
        let [first, second] = with_fifth_bits(nibbles, [a, b, c, d]);
        *sub_blocks = [sub_bytes(first, zero), sub_bytes(second, zero)];
    }
    f16::decode(heads, 0, 3, &mut out.scales[..heads.len() / 6]);
}
