use super::{Coding, Format};
use crate::core::simd::{F32x4, Quad, dot_widened, store};
use crate::shaders;
use half::f16;

pub static FORMAT: Format = Format {
    name: "f16",
    block: 1,
    planes: &[2],
    reader: &shaders::ACCESS_READ_F16,
    quad_reader: &shaders::ACCESS_READ_F16_QUADS,
    writer: &shaders::ACCESS_WRITE_F16,
    quad_writer: None,
    range: Some(("65504", 65520.0)),
    coding: Coding::Floats { decode, encode, dot: Some(dot) },
};

pub fn decode(bytes: &[u8], start: usize, stride: usize, line: &mut [f32]) {
    let halves = &bytes.as_chunks().0[start..];
    let done = if stride == 1 { line.len() / 16 * 16 } else { 0 };
    let widen = widener();
    for (out, sixteen) in
        line[..done].as_chunks_mut().0.as_chunks_mut::<4>().0.iter_mut().zip(halves.as_flattened().as_chunks().0)
    {
        let [a, b, c, d] = widen(sixteen);
        store(&mut out[0], a);
        store(&mut out[1], b);
        store(&mut out[2], c);
        store(&mut out[3], d);
    }
    for (index, value) in line.iter_mut().enumerate().skip(done) {
        *value = f16::from_le_bytes(halves[index * stride]).to_f32();
    }
}

fn dot(halves: &[[u8; 32]], values: &[[Quad; 4]]) -> f32 {
    dot_widened(halves, values, widener())
}

/// Converts sixteen values as if all were normal, and again if one is a zero, a subnormal or no finite number.
#[cfg(target_arch = "wasm32")]
#[inline(always)]
fn widener() -> impl Fn(&[u8; 32]) -> [F32x4; 4] {
    use crate::core::simd::in_registers;
    use core::arch::wasm32::*;
    let [kept, rebias, one, exponent] =
        in_registers([u16x8_splat(0x8fff), u16x8_splat((127 - 15) << 7), u16x8_splat(0x400), u16x8_splat(0x7800)]);
    #[inline(always)]
    move |halves| {
        let [low, high]: [v128; 2] = bytemuck::cast(*halves);
        let is_normal = |bits| v128_and(u16x8_add(bits, one), exponent);
        if !u16x8_all_true(u16x8_min(is_normal(low), is_normal(high))) {
            return [
                widen_any(u32x4_extend_low_u16x8(low)),
                widen_any(u32x4_extend_high_u16x8(low)),
                widen_any(u32x4_extend_low_u16x8(high)),
                widen_any(u32x4_extend_high_u16x8(high)),
            ];
        }
        let split = |bits| (u16x8_shl(bits, 13), u16x8_add(v128_and(i16x8_shr(bits, 3), kept), rebias));
        let ((a, b), (c, d)) = (split(low), split(high));
        [
            u16x8_shuffle::<0, 8, 1, 9, 2, 10, 3, 11>(a, b),
            u16x8_shuffle::<4, 12, 5, 13, 6, 14, 7, 15>(a, b),
            u16x8_shuffle::<0, 8, 1, 9, 2, 10, 3, 11>(c, d),
            u16x8_shuffle::<4, 12, 5, 13, 6, 14, 7, 15>(c, d),
        ]
    }
}

#[cfg(target_arch = "wasm32")]
#[inline(always)]
fn widen_any(bits: F32x4) -> F32x4 {
    use core::arch::wasm32::*;
    const REBIAS: u32 = (127 - 15) << 23;
    const SMALLEST_NORMAL: u32 = REBIAS + (1 << 23);
    let size = v128_and(bits, u32x4_splat(0x7fff));
    let shifted = u32x4_shl(size, 13);
    let special = v128_and(i32x4_ge(size, i32x4_splat(0x7c00)), u32x4_splat(0xff << 23));
    let normal = v128_or(u32x4_add(shifted, u32x4_splat(REBIAS)), special);
    let subnormal = f32x4_sub(v128_or(shifted, u32x4_splat(SMALLEST_NORMAL)), u32x4_splat(SMALLEST_NORMAL));
    let magnitude = v128_bitselect(subnormal, normal, i32x4_lt(size, i32x4_splat(0x400)));
    v128_or(magnitude, u32x4_shl(v128_xor(bits, size), 16))
}

#[cfg(not(target_arch = "wasm32"))]
fn widener() -> impl Fn(&[u8; 32]) -> [F32x4; 4] {
    |halves| bytemuck::cast(bytemuck::cast::<_, [u16; 16]>(*halves).map(|bits| f16::from_bits(bits).to_f32()))
}

fn encode(bytes: &mut [u8], start: usize, line: &[f32]) {
    for (half, &value) in bytes.as_chunks_mut().0[start..].iter_mut().zip(line) {
        *half = f16::from_f32(value).to_le_bytes();
    }
}
