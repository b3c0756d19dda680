// What every kernel starts from. Each declares its own `Params`.

@group(0) @binding(0) var<uniform> params: Params;

const QUAD = vec4u(0u, 1u, 2u, 3u);

struct Grid { @builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) size: vec3u }

// One axis holds only 65,535 workgroups, so the grid is a line folded over all three.
fn unfold(grid: Grid) -> u32 {
    return grid.id.x + grid.size.x * (grid.id.y + grid.size.y * grid.id.z);
}

fn ceil_div(value: u32, divisor: u32) -> u32 {
    return (value + divisor - 1u) / divisor;
}
