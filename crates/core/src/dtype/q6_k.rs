//! Sixteen sub-blocks: 128 bytes of low nibbles, 64 of high pairs of bits, a signed byte of scale for each sub-block,
//! and an f16 that is the unit of those. Codes are stored plus 32.

use super::codes::{Codes, Unpacked, format};
use super::{Format, Planes, f16};
use crate::simd::{and, in_registers, load_bytes, or, shift_left, shift_right, splat_byte, sub_bytes};

pub static FORMAT: Format = format(
    "q6_k",
    256,
    &[208, 2],
    None,
    Codes {
        unpack,
        dot: None,
        scales_sub_blocks: true,
        has_mins: false,
        are_bytes: false,
        scale_is_first: false,
        rounded_bits: None,
    },
);

fn unpack([bytes, units]: Planes, out: &mut Unpacked) {
    let [nibble, pair, zero] = in_registers([splat_byte(15), splat_byte(48), splat_byte(32)]);
    for (index, chunks) in bytes.as_chunks().0.as_chunks::<13>().0.iter().enumerate() {
        let mut unit = [0.0];
        f16::decode(units, index, 1, &mut unit);
        for (sub_block, at) in (0..16).zip(index * 16..) {
            let low = shift_right(load_bytes(&chunks[sub_block / 8 * 4 + sub_block % 4]), sub_block as u32 & 4);
            let high = shift_left(
                shift_right(load_bytes(&chunks[8 + sub_block / 8 * 2 + sub_block % 2]), sub_block as u32 & 6),
                4,
            );
            out.sub_blocks[at] = sub_bytes(or(and(low, nibble), and(high, pair)), zero);
            out.scales[at] = unit[0] * f32::from(chunks[12][sub_block] as i8);
        }
    }
}
