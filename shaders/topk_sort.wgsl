// Sorts each stretch of a row, of `split_length` elements (a power of two), with a bitonic network.

const CAPACITY = 1024u;

var<workgroup> entries: array<vec2u, CAPACITY>;

@compute @workgroup_size(LANES)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
    let group = unfold(grid);
    if group >= params.groups { return; }
    let size = params.split_length;
    let source = locate(params.a, vec4u(), group / params.splits, 0u);
    for (var i = lane; i < size; i += LANES) {
        let index = group % params.splits * size + i;
        entries[i] = PADDING;
        if index < params.n { entries[i] = vec2u(key_of(a_element(source + index)), index); }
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
    for (var i = lane; i < params.k; i += LANES) { lists[group * params.k + i] = entries[i]; }
}
