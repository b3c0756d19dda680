// A copy whose source is contiguous along the result's rows. An invocation turns 4 × 4 values round in registers,
// and each 32 take a patch of 32 × 16 values, so that both the reads and the writes fill whole sectors.
// import common/matrix

struct Params { extent: Extent, a: Strides, c: Strides, groups: u32 }

const TILE_M = 32u;
const TILE_N = 64u;
const LANES = 128u;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let group = unfold(id, grid);
    if group >= params.groups { return; }
    let tiles = vec2u(ceil_div(params.extent.n, TILE_N), ceil_div(params.extent.m, TILE_M));
    let batch = batch_index(group / (tiles.x * tiles.y));
    let spacing = select(1u, 8u, SPREAD);
    let col = group % tiles.x * TILE_N + lane / 64u * 32u + lane % 8u * select(4u, 1u, SPREAD);
    let row = group / tiles.x % tiles.y * TILE_M + lane / 8u % 8u * 4u;
    if row >= params.extent.m || col >= params.extent.n { return; }

    let rows = locate(params.a, batch, 0u, 0u) + min(row + QUAD, vec4u(params.extent.m - 1u));
    let cols = columns(col, spacing) * params.a.col;
    let block = transpose(mat4x4f(a_quad(rows + cols.x), a_quad(rows + cols.y), a_quad(rows + cols.z), a_quad(rows + cols.w)));
    /* unroll */ for (var i = 0u; i < 4u; i++) {
        if row + i < params.extent.m { c_store(locate(params.c, batch, row + i, col), spacing, columns_inside(col, spacing), block[i]); }
    }
}
