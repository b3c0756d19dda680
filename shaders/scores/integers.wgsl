// Scores a few queries against rows of the same integer dtype, 16 bytes at a time. A team walks along four rows together.
// The plan links a file with `chunk_dot(a: vec4u, b: vec4u) -> i32`, which for signs counts those that differ.
// import common/grid

struct Params {
    queries_start: u32,
    table_start: u32,
    y_offset: u32,
    y_stride: u32,
    queries: u32,
    rows: u32,
    row_bytes: u32,
    groups: u32,
}

const QUERIES = 1u;
const TEAM = 1u;
// 0 is the dot product, 1 the cosine, and 2 minus the distance.
const METRIC = 0u;
const LANES = 128u;
const TEAMS = LANES / TEAM;
const NEEDS_SQUARES = METRIC > 0u && !ARE_SIGNS;

var<workgroup> shares: array<vec4i, LANES>;

// Only the team's first member gets the sum. Its halves are added apart, so that it is rounded once and cannot overflow.
fn team_total(share: vec4i, lane: u32) -> vec4f {
    if TEAM == 1u { return vec4f(share); }
    shares[lane] = share;
    workgroupBarrier();
    var low = vec4i();
    var high = vec4i();
    for (var member = 0u; member < select(0u, TEAM, lane % TEAM == 0u); member++) {
        low += shares[lane + member] & vec4i(0xffff);
        high += shares[lane + member] >> vec4u(16u);
    }
    workgroupBarrier();
    return vec4f(high) * 65536.0 + vec4f(low);
}

// A driver's root of a square may be a little out.
fn root(squares: vec4f) -> vec4f {
    let near = sqrt(max(squares, vec4f(1.0)));
    return select(select(near, round(near), round(near) * round(near) == squares), vec4f(), squares == vec4f());
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let group = unfold(id, grid);
    if group >= params.groups { return; }
    // Neighbouring workgroups have the same rows, which they then find in the cache.
    let bands = ceil_div(params.queries, QUERIES);
    let first_query = group % bands * QUERIES;
    let rows = (group / bands * 4u + QUAD) * TEAMS + lane / TEAM;
    let starts = params.table_start + min(rows, vec4u(params.rows - 1u)) * params.row_bytes;

    var dots: array<vec4i, QUERIES>;
    var query_squares: array<i32, QUERIES>;
    var row_squares = vec4i();
    for (var at = lane % TEAM * 16u; at < params.row_bytes; at += TEAM * 16u) {
        var chunks: array<vec4u, 4>;
        /* unroll */ for (var j = 0u; j < 4u; j++) {
            chunks[j] = table_chunk(starts[j] + at, params.row_bytes - at);
            if NEEDS_SQUARES { row_squares[j] += chunk_dot(chunks[j], chunks[j]); }
        }
        /* unroll */ for (var i = 0u; i < QUERIES; i++) {
            let start = params.queries_start + min(first_query + i, params.queries - 1u) * params.row_bytes;
            let query = queries_chunk(start + at, params.row_bytes - at);
            /* unroll */ for (var j = 0u; j < 4u; j++) { dots[i][j] += chunk_dot(query, chunks[j]); }
            if NEEDS_SQUARES { query_squares[i] += chunk_dot(query, query); }
        }
    }

    var lengths = vec4f(1.0);
    if NEEDS_SQUARES && METRIC == 1u { lengths = max(root(team_total(row_squares, lane)), vec4f(1.0)); }
    /* unroll */ for (var i = 0u; i < QUERIES; i++) {
        let is_squared = NEEDS_SQUARES && METRIC == 2u;
        var scores = team_total(select(dots[i], row_squares + query_squares[i] - 2 * dots[i], is_squared), lane);
        if ARE_SIGNS {
            let size = 8.0 * f32(params.row_bytes);
            scores = select((size - 2.0 * scores), 4.0 * scores, METRIC == 2u);
            if METRIC == 1u { scores /= size; }
        } else if METRIC == 1u {
            scores /= lengths * max(root(team_total(vec4i(query_squares[i]), lane)), vec4f(1.0));
        }
        if METRIC == 2u { scores = -root(scores); }
        if lane % TEAM == 0u && first_query + i < params.queries && rows.x < params.rows {
            let count = ceil_div(params.rows - rows.x, TEAMS);
            y_store(params.y_offset + (first_query + i) * params.y_stride + rows.x, TEAMS, count, scores);
        }
    }
}
