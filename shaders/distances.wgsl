// Turns minus the square of a distance into minus the distance. A square near either end of f32's range has lost its
// digits, so an invocation sums that one again at another scale. Rows are queries, and columns are rows of the table.
// import common/matrix
// import functions/powers

struct Params { extent: Extent, queries: Strides, table: Strides, squares: Strides, y: Strides, size: u32 }

const LANES = 128u;
// These are the bits of 2^-80, and of infinity. Drivers may assume that floats are finite, so those are told by bits.
const LEAST_BITS = 47u << 23u;
const INFINITY_BITS = 255u << 23u;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = unfold(id, grid) * LANES + lane;
    let row = index % params.extent.n;
    let query = index / params.extent.n;
    if query >= params.extent.m {
        return;
    }
    var bits = bitcast<u32>(squares_element(locate(params.squares, vec4u(), query, row))) & 0x7fffffffu;
    var unit = 1.0;
    if params.size > 0u && (bits < LEAST_BITS || bits == INFINITY_BITS) {
        // Three sums at three scales, as in Blue's norm. Large values are scaled before they are subtracted, and small
        // differences after.
        let before = vec3f(1.0, 1.0, 0x1p-80f);
        let after = vec3f(0x1p90f, 1.0, 1.0);
        var sums = vec3f();
        for (var at = 0u; at < params.size; at++) {
            let own = queries_element(locate(params.queries, vec4u(), query, at));
            let gaps = (own * before - table_element(locate(params.table, vec4u(), row, at)) * before) * after;
            sums += gaps * gaps;
        }
        let sum_bits = bitcast<vec3u>(sums) & vec3u(0x7fffffffu);
        let is_finite = sum_bits < vec3u(INFINITY_BITS);
        bits = select(select(sum_bits.z, sum_bits.y, is_finite.y), sum_bits.x, is_finite.x);
        unit = select(select(0x1p80f, 1.0, is_finite.y), 0x1p-90f, is_finite.x);
    }
    let distance = select(bitcast<u32>(apply_sqrt(vec4f(bitcast<f32>(bits))).x * unit), bits, bits >= INFINITY_BITS);
    y_store(locate(params.y, vec4u(), query, row), 1u, 1u, vec4f(bitcast<f32>(distance | 0x80000000u)));
}
