// Merges each row's lists in pairs. An invocation takes one entry, and
// finds its rank by a binary search of the other list.
// import topk/entry

struct Params { rows: u32, lists_in_row: u32, list_length: u32, merged_length: u32 }

@group(0) @binding(earlier_binding) var<storage, read> earlier: array<vec2u>;

@compute @workgroup_size(LANES)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
    let item = unfold(grid) * LANES + lane;
    let size = params.list_length;
    let pairs = ceil_div(params.lists_in_row, 2u);
    let pair = item / (2u * size);
    let row = pair / pairs;
    if row >= params.rows { return; }
    let side = item / size % 2u;
    let own_list = pair % pairs * 2u + side;
    let other_list = own_list ^ 1u;

    var entry = PADDING;
    if own_list < params.lists_in_row { entry = earlier[(row * params.lists_in_row + own_list) * size + item % size]; }
    var low = 0u;
    var high = select(0u, size, other_list < params.lists_in_row);
    while low < high {
        let middle = (low + high) / 2u;
        let other = earlier[(row * params.lists_in_row + other_list) * size + middle];
        // Only padding ties, and the left list wins.
        let ahead = select(beats(other, entry), !beats(entry, other), side == 1u);
        if ahead { low = middle + 1u; } else { high = middle; }
    }
    let rank = item % size + low;
    if rank < params.merged_length { lists[pair * params.merged_length + rank] = entry; }
}
