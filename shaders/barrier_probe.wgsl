// Spoils `result` unless a barrier holds invocations back. Half of them dawdle before they write, and the others read
// what those wrote. The two workgroups swap the halves, so that no order of running them passes by luck.
// import common/grid

struct Params { steps: u32 }

const LANES = 128u;

@group(0) @binding(result_binding) var<storage, read_write> result: array<u32>;
var<workgroup> words: array<u32, LANES>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    var word = lane;
    for (var step = 0u; step < (lane / 64u + id.x) % 2u * params.steps; step++) {
        word = word * word + step;
    }
    words[lane] = word | 1u;
    workgroupBarrier();
    if words[LANES - 1u - lane] == 0u {
        result[0] = 0xffffffffu;
    }
}
