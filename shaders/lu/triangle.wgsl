// Swaps the target's rows, and solves its block of rows with a triangle. A workgroup takes four quads of each row.
// import lu/system

var<workgroup> swaps: array<u32, BLOCK>;
var<workgroup> triangle: array<array<vec4f, QUADS>, BLOCK>;
var<workgroup> solved: array<array<vec4f, 4>, BLOCK>;

// Gives the row whose values the block's swaps bring to this one.
fn source_of(row: u32) -> u32 {
    var source = row;
    for (var left = BLOCK; left > 0u; left--) {
        let one = params.corner + left - 1u;
        let other = swaps[left - 1u];
        source = select(select(source, one, source == other), other, source == one);
    }
    return source;
}

@compute @workgroup_size(4, BLOCK)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_id) local: vec3u) {
    let row = params.corner + local.y;
    let is_inside = 4u * unfold(id, grid) + local.x < params.target_width;
    let quad = min(4u * unfold(id, grid) + local.x, params.target_width - 1u);
    let pivot = min(u32(values[in_panel(params.size) + local.y / 4u][local.y % 4u]), params.size - 1u);
    if local.x == 0u { swaps[local.y] = select(pivot, row, params.is_upper == 1u); }
    triangle[local.y][local.x] = values[in_panel(row) + local.x];
    triangle[local.y][local.x + 4u] = values[in_panel(row) + local.x + 4u];
    workgroupBarrier();
    let partner = swaps[local.y];
    var own = values[in_target(source_of(row), quad)];
    let displaced = values[in_target(source_of(partner), quad)];
    storageBarrier();
    // Lanes that have one partner write the same values to it.
    if is_inside && partner >= params.corner + BLOCK { values[in_target(partner, quad)] = displaced; }

    for (var turn = 0u; turn < BLOCK; turn++) {
        let at = select(turn, BLOCK - 1u - turn, params.is_upper == 1u);
        let factor = triangle[local.y][at / 4u][at % 4u];
        if local.y == at { solved[at][local.x] = own / select(factor, 1.0, params.is_upper == 1u); }
        workgroupBarrier();
        own -= factor * solved[at][local.x];
    }
    if is_inside { values[in_target(row, quad)] = solved[local.y][local.x]; }
}
