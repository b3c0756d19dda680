// Each index gives a row of the table's bytes, in one plane. An invocation takes one word of the copy, which may span rows.
// import common/bytes
// import lookup/params

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let word = params.y_offset / 4u + unfold(id, grid) * LANES + lane;
    let end = min(4u * word + 4u, params.y_offset + params.end - params.start);
    var place = max(4u * word, params.y_offset);
    while place < end {
        let at = params.start + place - params.y_offset;
        var count = min(end - place, params.width - at % params.width);
        let index = index_at(at);
        let taken = source_of(at, index);
        if index < params.bound && taken >= params.table_start && taken < params.table_end {
            count = min(count, params.table_end - taken);
            copy_bytes(params.table_offset + taken - params.table_start, place, count);
        } else {
            // The next byte may be the first of this dispatch's part of the table.
            count = 1u;
        }
        place += count;
    }
}
