// Merges each row's n lists of `split_length` entries in pairs. An invocation takes one entry, and
// finds its rank by a binary search of the other list.

@group(0) @binding(a_binding) var<storage, read> earlier: array<vec2u>;

@compute @workgroup_size(LANES)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
    let item = unfold(grid) * LANES + lane;
    let size = params.split_length;
    let pair = item / (2u * size);
    let row = pair / params.splits;
    if row >= params.m { return; }
    let side = item / size % 2u;
    let own_list = pair % params.splits * 2u + side;
    let other_list = own_list ^ 1u;

    var entry = PADDING;
    if own_list < params.n { entry = earlier[(row * params.n + own_list) * size + item % size]; }
    var low = 0u;
    var high = select(0u, size, other_list < params.n);
    while low < high {
        let middle = (low + high) / 2u;
        let other = earlier[(row * params.n + other_list) * size + middle];
        // Only padding ties, and the left list wins.
        let ahead = select(beats(other, entry), !beats(entry, other), side == 1u);
        if ahead { low = middle + 1u; } else { high = middle; }
    }
    let rank = item % size + low;
    if rank < params.k { lists[pair * params.k + rank] = entry; }
}
