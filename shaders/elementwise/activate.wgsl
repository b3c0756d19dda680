// The plan links one file of activation/.
// import elementwise/map

fn combine(a: vec4f, b: vec4f) -> vec4f {
    return activate(a);
}
