use super::{Format, MAX_PLANES};
use crate::shaders;

pub static FORMAT: Format = Format {
    name: "f32",
    block: 1,
    planes: &[4],
    reader: &shaders::ACCESS_READ_F32,
    quad_reader: &shaders::ACCESS_READ_F32_QUADS,
    writer: &shaders::ACCESS_WRITE_F32,
    quad_writer: Some(&shaders::ACCESS_WRITE_F32_QUADS),
    range: None,
    decode,
    encode,
};

fn decode(planes: &[&[u8]; MAX_PLANES], start: usize, stride: usize, line: &mut [f32]) {
    let values = planes[0].as_chunks().0;
    for (index, value) in line.iter_mut().enumerate() {
        *value = f32::from_le_bytes(values[start + index * stride]);
    }
}

fn encode(planes: &mut [&mut [u8]; MAX_PLANES], start: usize, line: &[f32]) -> bool {
    planes[0][start * 4..][..line.len() * 4].copy_from_slice(bytemuck::cast_slice(line));
    true
}
