// import activation/exponentials

fn activate(x: vec4f) -> vec4f {
    return sigmoid(x);
}
