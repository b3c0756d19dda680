// Softmax or normalize over m rows of n. Both find a row's peak, sum a term for each element relative
// to that peak so that nothing overflows, and scale by the sum. A team takes one segment of one row.

// 0 normalizes.
const SOFTMAX = 1u;
// 0: a segment is a whole row. Longer rows take two dispatches: 1 summarises each segment, and
// 2 combines a row's k summaries and writes the result.
const PHASE = 0u;
const TEAM = 32u;

const LANES = 128u;
const TEAMS = LANES / TEAM;
const LOWEST = -0x1.fffffep+127f;
const MINUS_INFINITY_BITS = 0xff800000u;

// (peak, sum) for each segment. This dispatch's first segment is at b.offset.
@group(0) @binding(5) var<storage, read_write> summaries: array<vec2f>;

var<workgroup> team_values: array<f32, LANES>;

fn team_combine(value: f32, lane: u32, greatest: bool) -> f32 {
    team_values[lane] = value;
    workgroupBarrier();
    for (var reach = TEAM / 2u; reach > 0u; reach /= 2u) {
        if lane % TEAM < reach {
            let mine = team_values[lane];
            let other = team_values[lane + reach];
            team_values[lane] = select(mine + other, max(mine, other), greatest);
        }
        workgroupBarrier();
    }
    let result = team_values[lane - lane % TEAM];
    workgroupBarrier();
    return result;
}

// Drivers may assume that floats are finite, so a mask is told by its bits.
fn masked(x: f32) -> bool {
    return bitcast<u32>(x) == MINUS_INFINITY_BITS;
}

fn height(x: f32) -> f32 {
    if SOFTMAX == 1u { return select(x, LOWEST, masked(x)); }
    return abs(x);
}

// A power of two near 1 / peak, kept normal: GPUs flush the reciprocal of a large float.
fn shrink(peak: f32) -> f32 {
    let exponent = clamp((bitcast<u32>(peak) >> 23u) & 0xffu, 1u, 253u);
    return bitcast<f32>((254u - exponent) << 23u);
}

fn relative(x: f32, peak: f32) -> f32 {
    if SOFTMAX == 1u { return select(exp(x - peak), 0.0, masked(x) || x - peak < -87.0); }
    return x * shrink(peak);
}

fn term(x: f32, peak: f32) -> f32 {
    let value = relative(x, peak);
    return select(value * value, value, SOFTMAX == 1u);
}

// Restates a segment's sum relative to the row's peak.
fn rebase(summary: vec2f, peak: f32) -> f32 {
    if SOFTMAX == 1u { return summary.y * relative(summary.x, peak); }
    let drop = (bitcast<u32>(shrink(summary.x)) - bitcast<u32>(shrink(peak))) >> 23u;
    return summary.y * bitcast<f32>((127u - min(2u * drop, 127u)) << 23u);
}

@compute @workgroup_size(LANES)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
    let member = lane % TEAM;
    let team = unfold(grid) * TEAMS + lane / TEAM;
    let row = team / params.splits;
    let segment = team % params.splits;
    let live = row < params.m;
    let start = segment * params.split_length + member;
    let end = select(0u, min((segment + 1u) * params.split_length, params.n), live);
    let source = locate(params.a, vec4u(), row, 0u);
    let first_summary = row * params.k;
    let summary_count = select(0u, params.k, live);

    var peak = select(0.0, LOWEST, SOFTMAX == 1u);
    if PHASE == 2u {
        for (var i = member; i < summary_count; i += TEAM) { peak = max(peak, summaries[first_summary + i].x); }
    } else {
        for (var i = start; i < end; i += TEAM) { peak = max(peak, height(a_element(source + i))); }
    }
    peak = team_combine(peak, lane, true);

    var sum = 0.0;
    if PHASE == 2u {
        for (var i = member; i < summary_count; i += TEAM) { sum += rebase(summaries[first_summary + i], peak); }
    } else {
        for (var i = start; i < end; i += TEAM) { sum += term(a_element(source + i), peak); }
    }
    sum = team_combine(sum, lane, false);

    if PHASE == 1u {
        if live && member == 0u { summaries[params.b.offset + first_summary + segment] = vec2f(peak, sum); }
        return;
    }
    let total = select(sqrt(sum), sum, SOFTMAX == 1u);
    let divisor = select(total, 1.0, bitcast<u32>(sum) == 0u);
    for (var i = start; i < end; i += TEAM) {
        c_store(locate(params.c, vec4u(), row, i), 1u, 1u, vec4f(relative(a_element(source + i), peak) / divisor));
    }
}
