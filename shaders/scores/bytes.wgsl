// This is for a browser whose WGSL lacks dot4I8Packed.

const ARE_SIGNS = false;

fn byte_products(a: vec4u, b: vec4u, shift: u32) -> vec4i {
    return (bitcast<vec4i>(a << vec4u(shift)) >> vec4u(24u)) * (bitcast<vec4i>(b << vec4u(shift)) >> vec4u(24u));
}

fn chunk_dot(a: vec4u, b: vec4u) -> i32 {
    return dot(byte_products(a, b, 0u) + byte_products(a, b, 8u) + byte_products(a, b, 16u) + byte_products(a, b, 24u), vec4i(1));
}
