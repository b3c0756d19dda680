// Writes four adjacent f32 in one store. Rows must start and end on a multiple of 4.

const SPREAD = false;

@group(0) @binding(c_binding) var<storage, read_write> c_data: array<vec4f>;

fn c_quad(index: u32, stride: u32) -> vec4f {
    return c_data[index / 4u];
}

fn c_store(index: u32, stride: u32, count: u32, quad: vec4f) {
    c_data[index / 4u] = quad;
}
