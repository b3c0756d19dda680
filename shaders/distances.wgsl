// Turns minus the square of a distance into minus the distance. A square near either end of f32's range has lost its
// digits, so an invocation sums that one again at another scale. Rows are queries, and columns are rows of the table.
// import common/matrix
// import functions/powers

struct Params { extent: Extent, queries: Strides, table: Strides, squares: Strides, y: Strides, size: u32 }

const LANES = 128u;
// These are the bits of 2^-80, and of infinity. Drivers may assume that floats are finite, so those are told by bits.
const LEAST_BITS = 47u << 23u;
const INFINITY_BITS = 255u << 23u;
const SIZE_BITS = 0x7fffffffu;

// Gives the distance from three sums at three scales, as Blue's norm does. Large values are scaled before they are
// subtracted, and small differences after.
fn summed_again(query: u32, row: u32) -> f32 {
    let before = vec3f(1.0, 1.0, 0x1p-80f);
    let after = vec3f(0x1p90f, 1.0, 1.0);
    var sums = vec3f();
    for (var at = 0u; at < params.size; at++) {
        let own = queries_element(locate(params.queries, vec4u(), query, at));
        let gaps = (own * before - table_element(locate(params.table, vec4u(), row, at)) * before) * after;
        sums += gaps * gaps;
    }
    let is_finite = (bitcast<vec3u>(sums) & vec3u(SIZE_BITS)) < vec3u(INFINITY_BITS);
    let distances = apply_sqrt(vec4f(sums, 1.0)).xyz * vec3f(0x1p-90f, 1.0, 0x1p80f);
    return select(select(distances.z, distances.y, is_finite.y), distances.x, is_finite.x);
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let at = quad_of(unfold(id, grid) * LANES + lane, SPREAD);
    if at.batch > 0u { return; }
    let rows = columns(at.col, at.spacing);
    let bits = bitcast<vec4u>(squares_quad(locate_quad(params.squares, vec4u(), at.row, rows))) & vec4u(SIZE_BITS);
    var distances = apply_sqrt(bitcast<vec4f>(bits));
    let is_lost = (bits < vec4u(LEAST_BITS)) | (bits == vec4u(INFINITY_BITS));
    if params.size > 0u && any(is_lost) {
        for (var place = 0u; place < 4u; place++) {
            if is_lost[place] { distances = select(distances, vec4f(summed_again(at.row, rows[place])), QUAD == vec4u(place)); }
        }
    }
    let scores = bitcast<vec4f>(bitcast<vec4u>(distances) | vec4u(~SIZE_BITS));
    y_store(locate(params.y, vec4u(), at.row, at.col), at.spacing * params.y.col, columns_inside(at.col, at.spacing), scores);
}
