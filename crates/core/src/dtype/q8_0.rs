//! An f16 scale, then 32 signed bytes.

use super::codes::{Codes, Row, Unpacked, format};
use super::{Bounds, Format, Planes, f16, fused_dot};
use crate::simd::load_bytes;

pub static FORMAT: Format = format(
    "q8_0",
    32,
    &[32, 2],
    Some(Bounds::of_blocks("finite and at most 8.32e6 in size", 65520.0 * 127.0)),
    Codes {
        unpack,
        dot: Some(dot),
        scales_sub_blocks: false,
        has_mins: false,
        are_bytes: true,
        scale_is_first: true,
        rounded_bits: Some(8),
    },
);

fn unpack([_, scales]: Planes, out: &mut Unpacked) {
    f16::decode(scales, 0, 1, &mut out.scales[..scales.len() / 2]);
}

fn dot([codes, scales]: Planes, row: &mut Row, dots: &mut [f32]) {
    let blocks = codes.as_chunks().0.as_chunks().0;
    fused_dot::dot((blocks, scales), row, dots, 0, |[first, second], _: &[u8; 2]| {
        [load_bytes(first), load_bytes(second)]
    })
}
