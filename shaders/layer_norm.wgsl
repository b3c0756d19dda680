// A summary holds a pivot, the mean's distance from it, the standard deviation and a count. Distances from one of
// the row's own values are exact when the mean is large. Values are quartered, so that no distance overflows.
// import common/rows
// import common/exponent

struct Params { rows: Rows, weight_offset: u32, bias_offset: u32, root_epsilon: f32 }

fn quarter(index: u32) -> f32 {
    return 0.25 * x_element(index);
}

fn summarise(share: Share) -> vec4f {
    if share.start >= share.end { return vec4f(); }
    let count = f32(ceil_div(share.end - share.start, TEAM));
    let pivot = quarter(share.start);
    var mean = 0.0;
    var reach = 0.0;
    for (var i = share.start; i < share.end; i += TEAM) {
        mean += (quarter(i) - pivot) / count;
        reach = max(reach, abs(quarter(i) - pivot));
    }
    var squares = 0.0;
    for (var i = share.start; i < share.end; i += TEAM) {
        let deviation = (quarter(i) - pivot - mean) * shrink(reach);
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
    let spread = vec2f(summary.z, 0.25 * params.root_epsilon);
    let scale = shrink(max(spread.x, spread.y));
    let divisor = length(spread * scale);
    var y = (0.25 * x - summary.x - summary.y) * scale / select(divisor, 1.0, bitcast<u32>(divisor) == 0u);
    if weight_given { y *= weight_element(params.weight_offset + col); }
    if bias_given { y += bias_element(params.bias_offset + col); }
    return y;
}
