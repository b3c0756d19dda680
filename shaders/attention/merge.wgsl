// A team of invocations merges the splits of one value of the result.
// import attention/lines

const TEAM = 1u;
const VALUES = LANES / TEAM;

// Each holds a peak, and the total and the sum that are relative to it.
var<workgroup> shares: array<vec3f, LANES>;

fn merge(one: vec3f, other: vec3f) -> vec3f {
    let peak = max(one.x, other.x);
    return vec3f(peak, weighed(weighed(vec4f(), fade(one.x, peak), one.yzyz), fade(other.x, peak), other.yzyz).xy);
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let rows = params.lines.z * params.lines.w;
    let count = params.lines.x * params.lines.y * rows * params.value_size;
    let index = unfold(id, grid) * VALUES + lane % VALUES;
    let line = min(index, count - 1u) / params.value_size;
    let col = index % params.value_size;
    var merged = vec3f(LOWEST, 0.0, 0.0);
    for (var split = lane / VALUES; split < params.splits; split += TEAM) {
        let at = partials_of(line, split);
        merged = merge(merged, vec3f(partials[at], partials[at + 1u], partials[at + 2u + col]));
    }
    for (var half = LANES / 2u; half >= VALUES; half /= 2u) {
        if lane >= half && lane < 2u * half { shares[lane] = merged; }
        workgroupBarrier();
        if lane < half { merged = merge(merged, shares[lane + half]); }
    }
    if lane < VALUES && index < count {
        y_store(start_of(params.y, line_of(line / rows, line % rows)) + col, 1u, 1u, vec4f(merged.z * reciprocal(merged.y)));
    }
}
