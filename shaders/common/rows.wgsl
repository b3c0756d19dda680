// Maps each row of x to a row of y, given a summary of the whole row. A team takes one segment of one row.
// The kernel that imports this has three functions:
//
//   summarise(share: Share) -> vec4f                     of one invocation's elements, which may be none
//   merge(one: vec4f, other: vec4f) -> vec4f             of the two together
//   result(x: f32, col: u32, summary: vec4f) -> f32      `col` counts from this dispatch's first column
//
// import common/grid

// 0: a segment is a whole row. Longer rows take two dispatches: 1 summarises each segment, and
// 2 merges a row's summaries and writes the result.
const PHASE = 0u;

const LANES = 128u;

struct Params {
    x_offset: u32,
    y_offset: u32,
    residual_offset: u32,
    weight_offset: u32,
    bias_offset: u32,
    // This dispatch takes `cols` of each of `count` rows of `length`.
    count: u32,
    cols: u32,
    length: u32,
    segment_length: u32,
    first_segment: u32,
    segments_in_row: u32,
    // The size of a team is no constant, so that every shape has one shader.
    team_bits: u32,
    // The driver cannot know that this is 0.
    zero: u32,
    root_epsilon: f32,
}

// Gives an element of x, with the residual added. The sum is rounded as if it were stored, as in common/matrix.wgsl.
fn row_element(index: u32) -> f32 {
    if !residual_given { return x_element(index); }
    let sum = x_element(index) + residual_element(index - params.x_offset + params.residual_offset);
    return bitcast<f32>(bitcast<u32>(sum) | params.zero);
}

fn team_size() -> u32 {
    return 1u << params.team_bits;
}

// A share is the elements of x from `start` up to `end`, in steps of the team's size.
struct Share { start: u32, end: u32 }

@group(0) @binding(summaries_binding) var<storage, read_write> summaries: array<vec4f>;

var<workgroup> team_summaries: array<vec4f, LANES>;

fn team_merge(summary: vec4f, lane: u32) -> vec4f {
    let member = lane & (team_size() - 1u);
    team_summaries[lane] = summary;
    workgroupBarrier();
    for (var reach = team_size() / 2u; reach > 0u; reach /= 2u) {
        if member < reach { team_summaries[lane] = merge(team_summaries[lane], team_summaries[lane + reach]); }
        workgroupBarrier();
    }
    return team_summaries[lane - member];
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let member = lane & (team_size() - 1u);
    let team = unfold(id, grid) * (LANES >> params.team_bits) + (lane >> params.team_bits);
    let segments = ceil_div(params.cols, params.segment_length);
    let row = team / segments;
    let segment = team % segments;
    let live = row < params.count;
    let start = segment * params.segment_length + member;
    let end = select(0u, min((segment + 1u) * params.segment_length, params.cols), live);
    let source = params.x_offset + row * params.length;
    let first_summary = row * params.segments_in_row;

    var summary = summarise(Share(source + start, source + select(end, 0u, PHASE == 2u)));
    if PHASE == 2u {
        let count = select(0u, params.segments_in_row, live);
        for (var i = member; i < count; i += team_size()) { summary = merge(summary, summaries[first_summary + i]); }
    }
    summary = team_merge(summary, lane);

    if PHASE == 1u {
        if live && member == 0u { summaries[first_summary + params.first_segment + segment] = summary; }
        return;
    }
    for (var col = start; col < end; col += team_size()) {
        y_store(params.y_offset + row * params.length + col, 1u, 1u, vec4f(result(row_element(source + col), col, summary)));
    }
}
