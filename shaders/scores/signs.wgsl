const ARE_SIGNS = true;

fn chunk_dot(a: vec4u, b: vec4u) -> i32 {
    return i32(dot(countOneBits(a ^ b), vec4u(1u)));
}
