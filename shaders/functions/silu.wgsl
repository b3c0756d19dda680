// import functions/exponentials

fn apply_silu(x: vec4f) -> vec4f {
    return gate(x, sigmoid(x));
}
