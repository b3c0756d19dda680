// A summary's x is the largest value, and its y the sum of exp(value − x), which cannot overflow. Its z is 1
// if there is a NaN or +∞, which makes the whole row NaN.
// import common/rows

const LOWEST = -0x1.fffffep+127f;
const INFINITY_BITS = 0x7f800000u;
const MINUS_INFINITY_BITS = 0xff800000u;

// Drivers may assume that floats are finite, so a mask is told by its bits.
fn masked(x: f32) -> bool {
    return bitcast<u32>(x) == MINUS_INFINITY_BITS;
}

fn relative(x: f32, peak: f32) -> f32 {
    return select(exp(x - peak), 0.0, masked(x) || x - peak < -87.0);
}

fn summarise(share: Share) -> vec4f {
    var peak = LOWEST;
    var spoiled = 0.0;
    for (var i = share.start; i < share.end; i += team_size()) {
        let x = row_element(i);
        peak = max(peak, select(x, LOWEST, masked(x)));
        if (bitcast<u32>(x) & INFINITY_BITS) == INFINITY_BITS && !masked(x) { spoiled = 1.0; }
    }
    var sum = 0.0;
    for (var i = share.start; i < share.end; i += team_size()) { sum += relative(row_element(i), peak); }
    return vec4f(peak, sum, spoiled, 0.0);
}

fn merge(one: vec4f, other: vec4f) -> vec4f {
    let peak = max(one.x, other.x);
    return vec4f(peak, one.y * relative(one.x, peak) + other.y * relative(other.x, peak), max(one.z, other.z), 0.0);
}
