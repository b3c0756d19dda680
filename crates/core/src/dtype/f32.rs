use super::{Coding, Format};

pub static FORMAT: Format =
    Format { name: "f32", block: 1, planes: &[4], range: None, coding: Coding::Plain { decode, encode, dot: None } };

fn decode(bytes: &[u8], start: usize, stride: usize, line: &mut [f32]) {
    if stride == 1 {
        let source = &bytes[start * 4..][..line.len() * 4];
        return bytemuck::cast_slice_mut(line).copy_from_slice(source);
    }
    let values = bytes.as_chunks().0;
    for (index, value) in line.iter_mut().enumerate() {
        *value = f32::from_le_bytes(values[start + index * stride]);
    }
}

fn encode(bytes: &mut [u8], start: usize, line: &[f32]) {
    bytes[start * 4..][..line.len() * 4].copy_from_slice(bytemuck::cast_slice(line));
}
