// Copies bytes, which WebGPU's own copies cannot address. An invocation takes one word of the copy.
// import common/bytes

struct Params { source_start: u32, start: u32, end: u32 }

const LANES = 128u;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let word = params.start / 4u + unfold(id, grid) * LANES + lane;
    let at = max(4u * word, params.start);
    if at < params.end { copy_bytes(params.source_start + at - params.start, at, min(4u * word + 4u, params.end) - at); }
}
