// Merges each row's lists in sets of `ways`. An invocation takes one entry, and finds its rank by a binary search
// of each other list.
// import topk/entry

struct Params { rows: u32, lists_in_row: u32, list_length: u32, merged_length: u32, ways: u32 }

@group(0) @binding(earlier_binding) var<storage, read> earlier: array<vec2u>;

// Gives how many of the list at `start` go before the entry. Only padding ties, and the list on the left wins.
fn count_ahead(start: u32, entry: vec2u, is_left: bool) -> u32 {
    var low = 0u;
    var high = params.list_length;
    while low < high {
        let middle = (low + high) / 2u;
        let other = earlier[start + middle];
        if select(beats(other, entry), !beats(entry, other), is_left) { low = middle + 1u; } else { high = middle; }
    }
    return low;
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let item = unfold(id, grid) * LANES + lane;
    let size = params.list_length;
    let sets = ceil_div(params.lists_in_row, params.ways);
    let merged = item / (params.ways * size);
    let row = merged / sets;
    if row >= params.rows { return; }
    let first = merged % sets * params.ways;
    let present = min(params.ways, params.lists_in_row - first);
    let start = (row * params.lists_in_row + first) * size;
    let own = item / size % params.ways;

    var entry = PADDING;
    var rank = own * size + item % size;
    if own < present {
        entry = earlier[start + rank];
        rank = item % size;
        for (var other = 0u; other < present && rank < params.merged_length; other++) {
            if other != own { rank += count_ahead(start + other * size, entry, other < own); }
        }
    }
    if rank < params.merged_length { lists[merged * params.merged_length + rank] = entry; }
}
