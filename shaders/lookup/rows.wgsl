// Each index gives `width` values of y: a row of the table, or without one, zeros and a 1.
// The kernel that imports this has `index_of(value: f32) -> u32`, which is `bound` or more for a bad index.
// import common/grid

const LANES = 128u;

// This dispatch writes those elements of y from `start` to `end` that come from its part of the table.
struct Params {
    indices_offset: u32,
    table_offset: u32,
    y_offset: u32,
    start: u32,
    end: u32,
    table_start: u32,
    table_end: u32,
    // Each layer of y takes `count` indices. Those that are bound start at `first_index`.
    count: u32,
    first_index: u32,
    bound: u32,
    width: u32,
}

fn look_up(at: u32) {
    let row = at / params.width;
    let index = index_of(indices_element(params.indices_offset + row % params.count - params.first_index));
    if index >= params.bound {
        return;
    }
    var y = f32(index == at % params.width);
    if table_given {
        let source = (row / params.count * params.bound + index) * params.width + at % params.width;
        if source < params.table_start || source >= params.table_end {
            return;
        }
        y = table_element(params.table_offset + source - params.table_start);
    }
    y_store(params.y_offset + at - params.start, 1u, 1u, vec4f(y));
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let first = params.start + unfold(id, grid) * 4u * LANES;
    for (var at = first + lane; at < min(first + 4u * LANES, params.end); at += LANES) {
        look_up(at);
    }
}
