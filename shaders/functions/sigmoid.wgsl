// import functions/exponentials

fn apply_sigmoid(x: vec4f) -> vec4f {
    return sigmoid(x);
}
