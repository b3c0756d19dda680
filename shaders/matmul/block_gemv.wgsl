// A few rows of a times weights in a block format. A team walks along k together, a unit each, over four columns.
// import matmul/product

const ROWS = 1u;
const TEAM = 32u;
const LANES = 128u;
const TEAMS = LANES / TEAM;
const_assert ROWS <= TEAM;

// Each row is turned by one place, so that the members that add up different rows read different banks.
var<workgroup> partial_sums: array<vec4f, ROWS * LANES>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let group = unfold(id, grid);
    if group >= params.groups { return; }
    let bands = ceil_div(params.extent.m, ROWS);
    let tiles = ceil_div(params.extent.n, TEAMS * 4u);
    let row = group % bands * ROWS;
    let col = (group / bands % tiles * TEAMS + lane / TEAM) * 4u;
    let layer = split_of(group / (bands * tiles)).layer;
    let member = lane % TEAM;
    let first_units = locate_quad(params.b, layer.batch, 0u, columns(col, 1u)) / (32u * b_SUB_BLOCK_GAP) * b_SUB_BLOCK_GAP;
    var starts: array<u32, ROWS>;
    /* unroll */ for (var i = 0u; i < ROWS; i++) { starts[i] = locate(params.a, layer.batch, min(row + i, params.extent.m - 1u), 0u); }

    var sums: array<vec4f, ROWS>;
    for (var unit = member; unit < params.k / 32u; unit += TEAM) {
        /* unroll */ for (var half = 0u; half < 2u; half++) {
            var codes: array<vec4u, 4>;
            var scales: vec4f;
            var mins: vec4f;
            /* unroll */ for (var j = 0u; j < 4u; j++) {
                codes[j] = b_codes(first_units[j] + unit, half, QUAD);
                let scale = b_scale(first_units[j] + unit, half);
                scales[j] = scale.x;
                mins[j] = scale.y;
            }
            let depth = (2u * unit - unit % b_SUB_BLOCK_GAP + half * b_SUB_BLOCK_GAP) * 16u;
            /* unroll */ for (var word = 0u; word < 4u; word++) {
                let bytes = vec4u(codes[0][word], codes[1][word], codes[2][word], codes[3][word]);
                var weights: array<vec4f, 4>;
                /* unroll */ for (var e = 0u; e < 4u; e++) {
                    weights[e] = fma(scales, vec4f(bitcast<vec4i>(bytes << vec4u(24u - 8u * e)) >> vec4u(24u)), -mins);
                }
                /* unroll */ for (var i = 0u; i < ROWS; i++) {
                    let x = a_quad(starts[i] + (depth + 4u * word + QUAD) * params.a.col);
                    /* unroll */ for (var e = 0u; e < 4u; e++) { sums[i] = add_term(x[e], weights[e], sums[i]); }
                }
            }
        }
    }

    /* unroll */ for (var i = 0u; i < ROWS; i++) { partial_sums[i * LANES + (lane + i) % LANES] = sums[i]; }
    workgroupBarrier();
    if member >= ROWS { return; }
    var total = vec4f();
    /* unroll */ for (var other = 0u; other < TEAM; other++) { total += partial_sums[member % ROWS * LANES + (lane + other) % LANES]; }
    finish(layer, row + member, col, 1u, total);
}
