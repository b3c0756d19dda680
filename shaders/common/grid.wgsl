// What every kernel starts from. Each declares its own `Params`.

@group(0) @binding(0) var<uniform> params: Params;

const QUAD = vec4u(0u, 1u, 2u, 3u);

// One axis holds only 65,535 workgroups, so the grid is a line folded over all three.
// An entry point must take each builtin as a parameter of its own, since WebKit treats a struct of them as non-uniform.
fn unfold(id: vec3u, grid: vec3u) -> u32 {
    return id.x + grid.x * (id.y + grid.y * id.z);
}

fn ceil_div(value: u32, divisor: u32) -> u32 {
    return (value + divisor - 1u) / divisor;
}
