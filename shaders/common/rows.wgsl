// Maps each row of x to a row of y, given a summary of the whole row. A team takes one segment of one row.
// The kernel that imports this has `rows` in its `Params`, and three functions:
//
//   summarise(share: Share) -> vec4f                     of one invocation's elements, which may be none
//   merge(one: vec4f, other: vec4f) -> vec4f             of the two together
//   result(x: f32, col: u32, summary: vec4f) -> f32      `col` counts from this dispatch's first column
//
// import common/grid

// 0: a segment is a whole row. Longer rows take two dispatches: 1 summarises each segment, and
// 2 merges a row's summaries and writes the result.
const PHASE = 0u;
const TEAM = 32u;

const LANES = 128u;
const TEAMS = LANES / TEAM;

struct Rows {
    x_offset: u32,
    y_offset: u32,
    // This dispatch takes `cols` of each of `count` rows of `length`.
    count: u32,
    cols: u32,
    length: u32,
    segment_length: u32,
    first_segment: u32,
    segments_in_row: u32,
}

// Every TEAM-th element of x from `start` up to `end`.
struct Share { start: u32, end: u32 }

@group(0) @binding(summaries_binding) var<storage, read_write> summaries: array<vec4f>;

var<workgroup> team_summaries: array<vec4f, LANES>;

fn team_merge(summary: vec4f, lane: u32) -> vec4f {
    team_summaries[lane] = summary;
    workgroupBarrier();
    for (var reach = TEAM / 2u; reach > 0u; reach /= 2u) {
        if lane % TEAM < reach { team_summaries[lane] = merge(team_summaries[lane], team_summaries[lane + reach]); }
        workgroupBarrier();
    }
    return team_summaries[lane - lane % TEAM];
}

@compute @workgroup_size(LANES)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
    let rows = params.rows;
    let member = lane % TEAM;
    let team = unfold(grid) * TEAMS + lane / TEAM;
    let segments = ceil_div(rows.cols, rows.segment_length);
    let row = team / segments;
    let segment = team % segments;
    let live = row < rows.count;
    let start = segment * rows.segment_length + member;
    let end = select(0u, min((segment + 1u) * rows.segment_length, rows.cols), live);
    let source = rows.x_offset + row * rows.length;
    let first_summary = row * rows.segments_in_row;

    var summary = summarise(Share(source + start, source + select(end, 0u, PHASE == 2u)));
    if PHASE == 2u {
        let count = select(0u, rows.segments_in_row, live);
        for (var i = member; i < count; i += TEAM) { summary = merge(summary, summaries[first_summary + i]); }
    }
    summary = team_merge(summary, lane);

    if PHASE == 1u {
        if live && member == 0u { summaries[first_summary + rows.first_segment + segment] = summary; }
        return;
    }
    for (var col = start; col < end; col += TEAM) {
        y_store(rows.y_offset + row * rows.length + col, 1u, 1u, vec4f(result(x_element(source + col), col, summary)));
    }
}
