//! An f16 scale, a word with the fifth bit of each code, then the nibbles as in q4_0. Codes are stored plus 16.

use super::codes::{Codes, Unpacked, format};
use super::{Format, Planes, f16};
use crate::core::simd::{and, in_registers, load_bytes, or, shift_right, splat_byte, sub_bytes};
use crate::shaders;

pub static FORMAT: Format = format(
    "q5_0",
    32,
    &[16, 6],
    Some(("1.048e6", 65520.0 * 16.0)),
    Codes {
        module: &shaders::BLOCKS_Q5_0,
        unpack,
        dot: None,
        scales_runs: false,
        has_mins: false,
        scale_is_first: true,
        rounded_bits: Some(5),
    },
);

/// Each of eight bits as the fifth bit of a byte.
#[inline(always)]
fn spread(bits: u8) -> u64 {
    const ONES: u64 = 0x0101_0101_0101_0101;
    ((((u64::from(bits) * ONES) & 0x8040_2010_0804_0201) + 0x7f * ONES) >> 3) & (0x10 * ONES)
}

fn unpack([codes, heads]: Planes, out: &mut Unpacked) {
    let [nibble, zero] = in_registers([splat_byte(15), splat_byte(16)]);
    for ((runs, bytes), &[_, _, a, b, c, d]) in
        out.runs.as_chunks_mut().0.iter_mut().zip(codes.as_chunks().0).zip(heads.as_chunks().0)
    {
        let run = |bytes, first, second| {
            sub_bytes(or(and(bytes, nibble), bytemuck::cast([spread(first), spread(second)])), zero)
        };
        *runs = [run(load_bytes(bytes), a, b), run(shift_right(load_bytes(bytes), 4), c, d)];
    }
    f16::decode(heads, 0, 3, &mut out.scales[..heads.len() / 6]);
}
