// An invocation rounds one block.
// import common/grid

struct Params { x_offset: u32, y_offset: u32, blocks: u32 }

const BLOCK = 32u;
const LANES = 128u;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let block = unfold(id, grid) * LANES + lane;
    if block >= params.blocks { return; }
    var values: array<f32, BLOCK>;
    for (var i = 0u; i < BLOCK; i++) { values[i] = x_element(params.x_offset + block * BLOCK + i); }
    y_store_block(params.y_offset / BLOCK + block, &values);
}
