use super::{Coding, Format};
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
    coding: Coding::Floats { decode, encode },
};

pub fn decode(bytes: &[u8], start: usize, stride: usize, line: &mut [f32]) {
    let halves = &bytes.as_chunks().0[start..];
    let done = if stride == 1 { widen(halves, line) } else { 0 };
    for (index, value) in line.iter_mut().enumerate().skip(done) {
        *value = f16::from_le_bytes(halves[index * stride]).to_f32();
    }
}

/// Converts whole sixteens as if all were normal, and again any that hold a zero, a subnormal or no finite number.
/// Returns how many values that was.
#[cfg(target_arch = "wasm32")]
fn widen(halves: &[[u8; 2]], line: &mut [f32]) -> usize {
    use crate::core::simd::{in_registers, store};
    use core::arch::wasm32::*;
    let [kept, rebias, one, exponent] =
        in_registers([0x8fff, (127 - 15) << 7, 0x400, 0x7800].map(|bits| u16x8_splat(bits)));
    for (out, halves) in line.as_chunks_mut::<16>().0.iter_mut().zip(halves.as_chunks::<16>().0) {
        let ([low, high], quads): ([v128; 2], _) = (bytemuck::cast(*halves), out.as_chunks_mut::<4>().0);
        let mut eight = |bits, at: usize| {
            let upper = u16x8_add(v128_and(i16x8_shr(bits, 3), kept), rebias);
            let lower = u16x8_shl(bits, 13);
            store(&mut quads[at], u16x8_shuffle::<0, 8, 1, 9, 2, 10, 3, 11>(lower, upper));
            store(&mut quads[at + 1], u16x8_shuffle::<4, 12, 5, 13, 6, 14, 7, 15>(lower, upper));
            v128_and(u16x8_add(bits, one), exponent)
        };
        if !u16x8_all_true(u16x8_min(eight(low, 0), eight(high, 2))) {
            widen_any(halves, out);
        }
    }
    let done = line.len() / 16 * 16;
    done + widen_any(&halves[done..], &mut line[done..])
}

/// Converts whole quads.
#[cfg(target_arch = "wasm32")]
#[inline(always)]
fn widen_any(halves: &[[u8; 2]], line: &mut [f32]) -> usize {
    use core::arch::wasm32::*;
    const REBIAS: u32 = (127 - 15) << 23;
    const SMALLEST_NORMAL: u32 = REBIAS + (1 << 23);
    for (out, four) in line.as_chunks_mut::<4>().0.iter_mut().zip(halves.as_flattened().as_chunks().0) {
        let bits = u32x4_extend_low_u16x8(u64x2(u64::from_le_bytes(*four), 0));
        let size = v128_and(bits, u32x4_splat(0x7fff));
        let shifted = u32x4_shl(size, 13);
        let special = v128_and(i32x4_ge(size, i32x4_splat(0x7c00)), u32x4_splat(0xff << 23));
        let normal = v128_or(u32x4_add(shifted, u32x4_splat(REBIAS)), special);
        let subnormal = f32x4_sub(v128_or(shifted, u32x4_splat(SMALLEST_NORMAL)), u32x4_splat(SMALLEST_NORMAL));
        let magnitude = v128_bitselect(subnormal, normal, i32x4_lt(size, i32x4_splat(0x400)));
        crate::core::simd::store(out, v128_or(magnitude, u32x4_shl(v128_xor(bits, size), 16)));
    }
    line.len() / 4 * 4
}

#[cfg(not(target_arch = "wasm32"))]
fn widen(_: &[[u8; 2]], _: &mut [f32]) -> usize {
    0
}

fn encode(bytes: &mut [u8], start: usize, line: &[f32]) {
    for (half, &value) in bytes.as_chunks_mut().0[start..].iter_mut().zip(line) {
        *half = f16::from_f32(value).to_le_bytes();
    }
}
