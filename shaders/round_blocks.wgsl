// An invocation rounds one block.
// import common/grid

struct Params { x_offset: u32, y_offset: u32, blocks: u32 }

const LANES = 128u;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let block = unfold(id, grid) * LANES + lane;
    if block >= params.blocks { return; }
    var values: array<f32, 32>;
    for (var i = 0u; i < 32u; i++) { values[i] = x_element(params.x_offset + block * 32u + i); }
    y_store_block(params.y_offset / 32u + block, &values);
}
