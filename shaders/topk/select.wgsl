// The best few of each stretch of a row, one round for each: quicker than a sort while k is small.
// import topk/stretches

const HELD = 16u;

var<workgroup> best_key: atomic<u32>;
// Inverted, so that a maximum finds the lowest index and zero is the empty state.
var<workgroup> best_index: atomic<u32>;

var<private> keys: array<u32, HELD>;

fn own_best(first: u32) -> vec2u {
    var best = PADDING;
    /* unroll */ for (var i = 0u; i < HELD; i++) {
        if keys[i] > best.x { best = vec2u(keys[i], first + i * LANES); }
    }
    return best;
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let group = unfold(id, grid);
    if group >= params.groups { return; }
    let source = params.x_offset + group / params.lists_in_row * params.row_length;
    let first = group % params.lists_in_row * HELD * LANES + lane;
    /* unroll */ for (var i = 0u; i < HELD; i++) {
        keys[i] = key_at(source, first + i * LANES);
    }

    var best = own_best(first);
    for (var rank = 0u; rank < params.list_length; rank++) {
        atomicMax(&best_key, best.x);
        workgroupBarrier();
        if best.x == atomicLoad(&best_key) { atomicMax(&best_index, ~best.y); }
        workgroupBarrier();
        let winner = vec2u(atomicLoad(&best_key), ~atomicLoad(&best_index));
        workgroupBarrier();
        if lane == 0u {
            lists[group * params.list_length + rank] = winner;
            atomicStore(&best_key, 0u);
            atomicStore(&best_index, 0u);
        }
        if best.y == winner.y {
            /* unroll */ for (var i = 0u; i < HELD; i++) { keys[i] = select(keys[i], 0u, first + i * LANES == winner.y); }
            best = own_best(first);
        }
        workgroupBarrier();
    }
}
