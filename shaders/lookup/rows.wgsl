// Each index gives `width` values of y: a row of the table, or without one, zeros and a 1.
// import lookup/params

fn look_up(at: u32) {
    let index = index_at(at);
    if index >= params.bound {
        return;
    }
    var y = f32(index == at % params.width);
    if table_given {
        let source = source_of(at, index);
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
