//! q4_k and q5_k: eight groups. Two f16 are the units of the scales and of the mins, and 12 bytes hold six bits of
//! each. In q5_k, 32 bytes follow whose bit g is the fifth bit in group g. Then each 32 bytes hold two groups' nibbles.

use super::codes::{Codes, Unpacked, format};
use super::{Format, Planes, f16};
use crate::simd::{and, in_registers, load_bytes, or, shift_left, shift_right, splat_byte};

const CODES: Codes = Codes {
    unpack: |planes, out| unpack(planes, 144, out),
    dot: None,
    scales_sub_blocks: false,
    has_mins: true,
    are_bytes: false,
    scale_is_first: false,
    rounded_bits: None,
};

pub static FORMAT: Format = format("q4_k", 256, &[144], None, CODES);
pub static WITH_FIFTH_BIT: Format =
    format("q5_k", 256, &[176], None, Codes { unpack: |planes, out| unpack(planes, 176, out), ..CODES });

fn unpack([bytes, _]: Planes, block_bytes: usize, out: &mut Unpacked) {
    let [nibble, fifth] = in_registers([splat_byte(15), splat_byte(if block_bytes == 176 { 16 } else { 0 })]);
    for (index, block) in bytes.chunks(block_bytes).enumerate() {
        let (mut units, packed, chunks) = ([0.0; 2], &block[4..16], block.as_chunks().0);
        f16::decode(block, 0, 1, &mut units);
        for (group, at) in (0..8).zip(index * 8..) {
            // The last four have their low bits in nibbles, and their high ones above the first four.
            let (scale, min) = match group {
                ..4 => (packed[group] & 63, packed[group + 4] & 63),
                _ => (
                    packed[group + 4] & 15 | packed[group - 4] >> 6 << 4,
                    packed[group + 4] >> 4 | packed[group] >> 6 << 4,
                ),
            };
            (out.scales[at], out.mins[at]) = (units[0] * f32::from(scale), units[1] * f32::from(min));
            for half in 0..2 {
                let low =
                    shift_right(load_bytes(&chunks[chunks.len() - 8 + group / 2 * 2 + half]), group as u32 % 2 * 4);
                let high = shift_left(shift_right(load_bytes(&chunks[1 + half]), group as u32), 4);
                out.sub_blocks[2 * at + half] = or(and(low, nibble), and(high, fifth));
            }
        }
    }
}
