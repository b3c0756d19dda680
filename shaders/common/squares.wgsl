// The summary for common/rows.wgsl of a sum of squares: x is the largest magnitude, and y the sum of the
// squares of the values times shrink(x).
// import common/rows
// import common/exponent

fn summarise(share: Share) -> vec4f {
    var peak = 0.0;
    for (var i = share.start; i < share.end; i += team_size()) { peak = max(peak, abs(row_element(i))); }
    var sum = 0.0;
    for (var i = share.start; i < share.end; i += team_size()) {
        let scaled = row_element(i) * shrink(peak);
        sum += scaled * scaled;
    }
    return vec4f(peak, sum, 0.0, 0.0);
}

// Restates a sum for a peak that is no lower than its own.
fn rebase(summary: vec4f, peak: f32) -> f32 {
    let drop = (bitcast<u32>(shrink(summary.x)) - bitcast<u32>(shrink(peak))) >> 23u;
    return summary.y * bitcast<f32>((127u - min(2u * drop, 127u)) << 23u);
}

fn merge(one: vec4f, other: vec4f) -> vec4f {
    let peak = max(one.x, other.x);
    return vec4f(peak, rebase(one, peak) + rebase(other, peak), 0.0, 0.0);
}
