// Takes a solved block's share off other rows of the target. A workgroup takes 32 quads of a block of rows.
// import lu/system

const TILE_ROWS = 8u;

@compute @workgroup_size(32, BLOCK / TILE_ROWS)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_id) local: vec3u) {
    let across = ceil_div(params.target_width, 32u);
    let own = unfold(id, grid) % across * 32u + local.x;
    let top = params.top + unfold(id, grid) / across * BLOCK + local.y * TILE_ROWS;
    if own >= params.target_width || top >= params.bottom { return; }
    var sums: array<vec4f, TILE_ROWS>;
    for (var quad = 0u; quad < QUADS; quad++) {
        let first = in_target(params.corner + 4u * quad, own);
        let pitch = params.target_pitch;
        let rows = mat4x4f(values[first], values[first + pitch], values[first + 2u * pitch], values[first + 3u * pitch]);
        for (var row = 0u; row < TILE_ROWS; row++) { sums[row] += rows * values[in_panel(top + row) + quad]; }
    }
    for (var row = 0u; row < TILE_ROWS; row++) { values[in_target(top + row, own)] -= sums[row]; }
}
