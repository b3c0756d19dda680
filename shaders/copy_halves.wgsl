// Copies pairs of bytes, which WebGPU's own copies cannot address. An invocation takes one word of the copy.
// import common/grid

struct Params { source_start: u32, start: u32, end: u32 }

@group(0) @binding(source_binding) var<storage, read> source: array<u32>;
@group(0) @binding(copy_binding) var<storage, read_write> copy: array<u32>;

const LANES = 128u;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let word = params.start / 2u + unfold(id, grid) * LANES + lane;
    for (var at = max(2u * word, params.start); at < min(2u * word + 2u, params.end); at++) {
        let taken = params.source_start + at - params.start;
        let bits = (source[taken / 2u] >> (taken % 2u * 16u)) & 0xffffu;
        copy[word] = (copy[word] & ~(0xffffu << (at % 2u * 16u))) | (bits << (at % 2u * 16u));
    }
}
