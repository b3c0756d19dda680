// Writes the first `count` elements of a quad, at any offset and stride.

const SPREAD = true;

@group(0) @binding(c_binding) var<storage, read_write> c_data: array<f32>;

fn c_quad(index: u32, stride: u32) -> vec4f {
    return vec4f(c_data[index], c_data[index + stride], c_data[index + 2u * stride], c_data[index + 3u * stride]);
}

fn c_store(index: u32, stride: u32, count: u32, quad: vec4f) {
    c_data[index] = quad.x;
    if count > 1u { c_data[index + stride] = quad.y; }
    if count > 2u { c_data[index + 2u * stride] = quad.z; }
    if count > 3u { c_data[index + 3u * stride] = quad.w; }
}
