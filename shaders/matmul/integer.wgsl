// Rows that round.wgsl has prepared times weights in a block format. A workgroup computes 64 × 64 of c, a group of 32
// steps of k at a time, and each invocation 8 × 4 of that.
// import matmul/epilogue

struct Params { extent: Extent, b: Strides, epilogue: Epilogue, groups_in_row: u32, workgroups: u32 }

const TILE = 64u;
const LANES = 128u;

@group(0) @binding(rounded_binding) var<storage, read> rounded: array<vec4u>;
@group(0) @binding(factors_binding) var<storage, read> factors: array<vec4f>;

// Each invocation loads one sub-block of a row and one of a column. The first sub-blocks come first.
struct Loaded { row: vec4u, remainders: vec4u, col: vec4u, row_factors: vec4f, col_factors: vec2f }
var<workgroup> rows: array<vec4u, LANES>;
var<workgroup> remainders: array<vec4u, LANES>;
var<workgroup> cols: array<vec4u, LANES>;
var<workgroup> row_factors: array<vec4f, LANES>;
var<workgroup> col_factors: array<vec2f, LANES>;

fn load(row_sub_block: u32, col_sub_block: u32) -> Loaded {
    let at = b_unit_of(col_sub_block);
    let row = 2u * row_sub_block;
    return Loaded(rounded[row], rounded[row + 1u], b_codes(at.x, at.y, QUAD), factors[row_sub_block / 2u], b_scale(at.x, at.y));
}

fn dot_sub_blocks(a: vec4u, b: vec4u, sum: i32) -> i32 {
    return sum + dot4I8Packed(a.x, b.x) + dot4I8Packed(a.y, b.y) + dot4I8Packed(a.z, b.z) + dot4I8Packed(a.w, b.w);
}

// Gives the dot products of one row's two sub-blocks with those of four columns, scaled by the columns' scales.
fn dot_groups(row: array<vec4u, 2>, codes: array<array<vec4u, 2>, 4>, scales: array<vec4f, 2>) -> vec4f {
    var first: vec4i;
    var second: vec4i;
    /* unroll */ for (var j = 0u; j < 4u; j++) {
        first[j] = dot_sub_blocks(row[0], codes[j][0], 0);
        second[j] = dot_sub_blocks(row[1], codes[j][1], select(first[j], 0, b_SCALES_SUB_BLOCKS));
    }
    if b_SCALES_SUB_BLOCKS { return fma(vec4f(first), scales[0], vec4f(second) * scales[1]); }
    return vec4f(second) * scales[0];
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let group = unfold(id, grid);
    if group >= params.workgroups { return; }
    let tiles = vec2u(ceil_div(params.extent.m, TILE), ceil_div(params.extent.n, TILE));
    let corner = vec2u(group % tiles.x, group / tiles.x % tiles.y) * TILE;
    let matrix = group / (tiles.x * tiles.y);
    let batch = batch_index(matrix);
    let line = lane / 2u;
    let row_sub_block = (matrix * params.extent.m + min(corner.x + line, params.extent.m - 1u)) * params.groups_in_row * 2u + lane % 2u;
    let col_sub_block = locate(params.b, batch, 0u, min(corner.y + line, params.extent.n - 1u)) / 16u + lane % 2u;

    var sums: array<vec4f, 8>;
    var next = load(row_sub_block, col_sub_block);
    for (var step = 1u; step <= params.groups_in_row; step++) {
        let row_slot = lane % 2u * TILE + lane / 2u % TILE;
        // The columns of one invocation lie 16 apart, so that neighbours read neighbouring slots.
        let col_slot = lane % 2u * TILE + lane / 2u % 4u * 16u + lane / 8u % 16u;
        rows[row_slot] = next.row;
        remainders[row_slot] = next.remainders;
        row_factors[row_slot] = next.row_factors;
        cols[col_slot] = next.col;
        col_factors[col_slot] = next.col_factors;
        workgroupBarrier();
        let ahead = 2u * min(step, params.groups_in_row - 1u);
        next = load(row_sub_block + ahead, col_sub_block + ahead);

        var codes: array<array<vec4u, 2>, 4>;
        var scales: array<vec4f, 2>;
        var mins: vec4f;
        /* unroll */ for (var j = 0u; j < 4u; j++) {
            /* unroll */ for (var half = 0u; half < 2u; half++) {
                codes[j][half] = cols[half * TILE + j * 16u + lane % 16u];
                scales[half][j] = col_factors[half * TILE + j * 16u + lane % 16u].x;
            }
            mins[j] = col_factors[j * 16u + lane % 16u].y;
        }
        /* unroll */ for (var i = 0u; i < 8u; i++) {
            let slot = i * 8u + lane / 16u % 8u;
            let own = row_factors[slot];
            sums[i] = fma(vec4f(own.x), dot_groups(array(rows[slot], rows[TILE + slot]), codes, scales), sums[i]);
            if b_HAS_MINS { sums[i] = fma(vec4f(-own.y), mins, sums[i]); }
            if own.z > 0.0 {
                sums[i] = fma(vec4f(own.z), dot_groups(array(remainders[slot], remainders[TILE + slot]), codes, scales), sums[i]);
            }
        }
        workgroupBarrier();
    }
    /* unroll */ for (var i = 0u; i < 8u; i++) { finish(Layer(batch, 0u), corner.x + i * 8u + lane / 16u, corner.y + lane % 16u * 4u, 1u, sums[i]); }
}
