// A summary holds a pivot, the mean's distance from it, the standard deviation and a count. Distances from one of
// the row's own values are exact when the mean is large. Values are scaled down, so that no distance overflows.
// import common/rows
// import common/exponent

// Large values are scaled by their bits, since drivers take a common factor out of a difference.
fn sixteenth(x: f32) -> f32 {
    let bits = bitcast<u32>(x);
    return select(x / 16.0, bitcast<f32>(bits - (4u << 23u)), (bits & 0x7fffffffu) - 0x40000000u < 0x3f800000u);
}

fn scaled(index: u32) -> f32 {
    return sixteenth(row_element(index));
}

fn summarise(share: Share) -> vec4f {
    if share.start >= share.end { return vec4f(); }
    let count = f32(ceil_div(share.end - share.start, team_size()));
    let pivot = scaled(share.start);
    var mean = 0.0;
    var reach = 0.0;
    for (var i = share.start; i < share.end; i += team_size()) {
        mean += (scaled(i) - pivot) / count;
        reach = max(reach, abs(scaled(i) - pivot));
    }
    var squares = 0.0;
    for (var i = share.start; i < share.end; i += team_size()) {
        let deviation = (scaled(i) - pivot - mean) * shrink(reach);
        squares += deviation * deviation;
    }
    return vec4f(pivot, mean, sqrt(squares / count) / shrink(reach), count);
}

// Chan's formula for the variance of two sets together.
fn merge(one: vec4f, other: vec4f) -> vec4f {
    if one.w == 0.0 { return other; }
    if other.w == 0.0 { return one; }
    let shares = vec2f(one.w, other.w) / (one.w + other.w);
    let gap = (other.x - one.x) + (other.y - one.y);
    let scale = shrink(max(max(one.z, other.z), abs(gap)));
    let terms = vec3f(one.z, other.z, gap) * scale;
    let variance = dot(terms * terms, vec3f(shares, shares.x * shares.y));
    return vec4f(one.x, one.y + gap * shares.y, sqrt(variance) / scale, one.w + other.w);
}

fn result(x: f32, col: u32, summary: vec4f) -> f32 {
    let spread = vec2f(summary.z, params.root_epsilon / 16.0);
    let scale = shrink(max(spread.x, spread.y));
    let divisor = length(spread * scale);
    var y = (sixteenth(x) - summary.x - summary.y) * scale / select(divisor, 1.0, bitcast<u32>(divisor) == 0u);
    if weight_given { y *= weight_element(params.weight_offset + col); }
    if bias_given { y += bias_element(params.bias_offset + col); }
    return y;
}
