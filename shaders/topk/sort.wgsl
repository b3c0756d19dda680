// Sorts each stretch of a row, of `stretch_length` elements (a power of two), with a bitonic network.
// import topk/stretches

const CAPACITY = 1024u;

var<workgroup> entries: array<vec2u, CAPACITY>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let group = unfold(id, grid);
    if group >= params.groups { return; }
    let size = params.stretch_length;
    let source = params.x_offset + group / params.lists_in_row * params.row_length;
    for (var i = lane; i < size; i += LANES) {
        let index = group % params.lists_in_row * size + i;
        let key = key_at(source, index);
        entries[i] = select(vec2u(key, index), PADDING, key == 0u);
    }
    workgroupBarrier();

    for (var run = 2u; run <= size; run *= 2u) {
        for (var gap = run / 2u; gap > 0u; gap /= 2u) {
            for (var pair = lane; pair < size / 2u; pair += LANES) {
                let low = 2u * pair - (pair & (gap - 1u));
                let one = entries[low];
                let other = entries[low + gap];
                if beats(other, one) == ((low & run) == 0u) {
                    entries[low] = other;
                    entries[low + gap] = one;
                }
            }
            workgroupBarrier();
        }
    }
    for (var i = lane; i < params.list_length; i += LANES) { lists[group * params.list_length + i] = entries[i]; }
}
