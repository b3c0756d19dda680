//! q4_1 and q5_1: an f16 scale and an f16 that is added, then the codes as in q4_0 and q5_0, but stored as they are.

use super::codes::{Codes, Row, Unpacked, format};
use super::q5_0::with_fifth_bits;
use super::{Format, Planes, f16, fused_dot};
use crate::simd::{F32x4, and, load_bytes, shift_right, splat_byte};

const CODES: Codes = Codes {
    unpack: |planes, out| unpack::<4>(planes, out, |bytes, _| nibbles(bytes)),
    dot: Some(|planes, row, dots| dot::<4>(planes, row, dots, |bytes, _| nibbles(bytes))),
    scales_sub_blocks: false,
    has_mins: true,
    are_bytes: false,
    scale_is_first: true,
    rounded_bits: None,
};

pub static FORMAT: Format = format("q4_1", 32, &[16, 4], None, CODES);
pub static WITH_FIFTH_BIT: Format = format(
    "q5_1",
    32,
    &[16, 8],
    None,
    Codes {
        unpack: |planes, out| unpack(planes, out, five_bits),
        dot: Some(|planes, row, dots| dot(planes, row, dots, five_bits)),
        ..CODES
    },
);

#[inline(always)]
fn nibbles(bytes: &[u8; 16]) -> [F32x4; 2] {
    [and(load_bytes(bytes), splat_byte(15)), and(shift_right(load_bytes(bytes), 4), splat_byte(15))]
}

#[inline(always)]
fn five_bits(bytes: &[u8; 16], &[.., a, b, c, d]: &[u8; 8]) -> [F32x4; 2] {
    with_fifth_bits(nibbles(bytes), [a, b, c, d])
}

#[inline(always)]
fn unpack<const HEAD: usize>(
    [codes, heads]: Planes,
    out: &mut Unpacked,
    sub_blocks: impl Fn(&[u8; 16], &[u8; HEAD]) -> [F32x4; 2],
) {
    let (blocks, count) = (codes.as_chunks().0.iter().zip(heads.as_chunks().0), heads.len() / HEAD);
    for (place, (bytes, head)) in out.sub_blocks.as_chunks_mut().0.iter_mut().zip(blocks) {
        *place = sub_blocks(bytes, head);
    }
    f16::decode(heads, 0, HEAD / 2, &mut out.scales[..count]);
    f16::decode(heads, 1, HEAD / 2, &mut out.mins[..count]);
    out.mins[..count].iter_mut().for_each(|min| *min = -*min);
}

#[inline(always)]
fn dot<const HEAD: usize>(
    [codes, heads]: Planes,
    row: &mut Row,
    dots: &mut [f32],
    sub_blocks: impl Fn(&[u8; 16], &[u8; HEAD]) -> [F32x4; 2],
) {
    fused_dot::dot((codes.as_chunks().0, heads), row, dots, 0, sub_blocks);
    fused_dot::add_offsets(heads, HEAD / 2, row, dots);
}
