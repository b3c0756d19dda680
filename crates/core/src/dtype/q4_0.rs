//! An f16 scale, then 16 bytes. Their low nibbles are the first sub-block and their high ones the second, each plus 8.

use super::codes::{Codes, Row, Unpacked, format};
use super::{Bounds, Format, Planes, f16, fused_dot};
use crate::simd::{and, in_registers, load_bytes, shift_left, shift_right, splat_byte, sub_bytes, xor};

pub static FORMAT: Format = format(
    "q4_0",
    32,
    &[16, 2],
    Some(Bounds::of_blocks("finite and at most 524000 in size", 65520.0 * 8.0)),
    Codes {
        unpack,
        dot: Some(dot),
        scales_sub_blocks: false,
        has_mins: false,
        are_bytes: false,
        scale_is_first: true,
        rounded_bits: Some(4),
    },
);

fn unpack([codes, scales]: Planes, out: &mut Unpacked) {
    let [nibble, zero] = in_registers([splat_byte(15), splat_byte(8)]);
    for (sub_blocks, bytes) in out.sub_blocks.as_chunks_mut().0.iter_mut().zip(codes.as_chunks().0) {
        let bytes = load_bytes(bytes);
        *sub_blocks = [sub_bytes(and(bytes, nibble), zero), sub_bytes(and(shift_right(bytes, 4), nibble), zero)];
    }
    f16::decode(scales, 0, 1, &mut out.scales[..scales.len() / 2]);
}

/// A nibble at the top of its byte is signed once its own top bit is flipped.
fn dot([codes, scales]: Planes, row: &mut Row, dots: &mut [f32]) {
    let [top, zero] = in_registers([splat_byte(0xf0), splat_byte(0x88)]);
    fused_dot::dot((codes.as_chunks().0, scales), row, dots, 4, |bytes, _: &[u8; 2]| {
        let signed = xor(load_bytes(bytes), zero);
        [and(shift_left(signed, 4), top), and(signed, top)]
    })
}
