// import functions/exponentials

// This is Abramowitz and Stegun's formula 7.1.26 for erfc, whose error is under 1.5e-7.
fn apply_gelu(x: vec4f) -> vec4f {
    let z = abs(x) * 0.70710678;
    let t = 1.0 / (1.0 + 0.3275911 * z);
    let series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    let tail = 0.5 * series * decay(z * z);
    return gate(x, select(1.0 - tail, tail, x < vec4f()));
}
