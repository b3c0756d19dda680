// A team reduces one segment of one line of x. The kernel that imports this has three functions, for which a
// partial of zeros stands for no values:
//
//   partial_of(x: f32, index: u32) -> vec2u
//   merge(one: vec2u, other: vec2u) -> vec2u
//   result(partial: vec2u) -> f32
//
// import common/grid

// 1 to take the partials that an earlier dispatch left, in place of x.
const MERGES = 0u;
// 1 to write y, and not a partial.
const FINISHES = 1u;
const LANES = 128u;

struct Params {
    x_offset: u32,
    x_row: u32,
    x_step: u32,
    y_offset: u32,
    y_row: u32,
    // The lines lie in rows of `cols`.
    cols: u32,
    lines: u32,
    // This dispatch takes `length` steps along each, from `first_index` on.
    first_index: u32,
    length: u32,
    segment_length: u32,
    segments: u32,
    team: u32,
    member_stride: u32,
    divisor: f32,
}

// Each line has a partial for its earlier stretches, and then one for each segment.
@group(0) @binding(partials_binding) var<storage, read_write> partials: array<vec2u>;
var<workgroup> team_partials: array<vec2u, LANES>;

// A GPU's division can be a bit out even where the quotient is exact, so it is corrected once.
fn quotient(bits: u32) -> f32 {
    let sum = bitcast<f32>(bits);
    let rough = sum / params.divisor;
    return select(rough + fma(-rough, params.divisor, sum) / params.divisor, rough, (bits << 1u) >= 0xff000000u);
}

fn load(line: u32, start: u32, step: u32, end: u32) -> vec2u {
    let at = min(step, end - 1u);
    if MERGES == 1u {
        return select(vec2u(), partials[at * params.lines + line], step < end && at + params.first_index > 0u);
    }
    return select(vec2u(), partial_of(x_element(start + at * params.x_step), params.first_index + at), step < end);
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let team = params.team;
    let teams = LANES / team;
    let member = lane / params.member_stride % team;
    let groups = ceil_div(params.lines, teams);
    let segment = unfold(id, grid) / groups;
    let line = unfold(id, grid) % groups * teams + select(lane % teams, lane / team, params.member_stride == 1u);
    let live = line < params.lines && segment < params.segments;
    let start = params.x_offset + line / params.cols * params.x_row + line % params.cols;
    let end = select(0u, min((segment + 1u) * params.segment_length, params.length), live);

    var total = vec2u();
    for (var step = segment * params.segment_length + member; step < end; step += 4u * team) {
        let first = merge(load(line, start, step, end), load(line, start, step + team, end));
        let second = merge(load(line, start, step + 2u * team, end), load(line, start, step + 3u * team, end));
        total = merge(total, merge(first, second));
    }
    for (var reach = team / 2u; reach > 0u; reach /= 2u) {
        team_partials[lane] = total;
        workgroupBarrier();
        if member < reach {
            total = merge(total, team_partials[lane + reach * params.member_stride]);
        }
        workgroupBarrier();
    }
    if !live || member > 0u {
        return;
    }
    if FINISHES == 1u {
        y_store(params.y_offset + line / params.cols * params.y_row + line % params.cols, 1u, 1u, vec4f(result(total)));
    } else {
        partials[(segment + 1u - MERGES) * params.lines + line] = total;
    }
}
