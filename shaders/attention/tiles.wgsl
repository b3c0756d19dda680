// A workgroup takes 64 rows of one matrix through its positions, 64 at a time. Both products go through
// workgroup memory in slices of 16. A team of 16 invocations shares 8 rows: each member has the scores of every
// 16th position, and a quad in each 64 columns of the result.
// import attention/scores

const ROWS = 8u;
const VALUE_QUADS = 1u;
const ROW_QUADS = 2u;
// This many of a slice's steps are written out: 1 or 16.
const UNROLLED = 1u;
const TILE_ROWS = 8u * ROWS;
// The padding avoids bank conflicts.
const PITCH = 17u;
const RIGHT_PITCH = 16u * VALUE_QUADS + 1u;

// `left` holds the queries and later the weights, and `right` the keys and later the values, by step and then quad.
var<workgroup> left: array<vec4f, 16 * PITCH>;
var<workgroup> right: array<vec4f, 16 * RIGHT_PITCH>;
// This holds each row's largest score so far, as `key_of` gives it.
var<workgroup> peak_keys: array<atomic<u32>, TILE_ROWS>;
// This is 1 once a value has been NaN or infinite.
var<workgroup> has_special: atomic<u32>;

var<private> scores: array<vec4f, ROWS>;
var<private> sums: array<array<vec4f, VALUE_QUADS>, ROWS>;

// Loads four steps of four lines of the queries or the keys. Using them here would wait for the loads.
fn fetch_lines(of_queries: bool, starts: vec4u, depth: u32) -> mat4x4f {
    let steps = min(depth + QUAD, vec4u(params.size - 1u));
    if of_queries {
        return mat4x4f(q_quad(starts.x + steps), q_quad(starts.y + steps), q_quad(starts.z + steps), q_quad(starts.w + steps));
    }
    return mat4x4f(k_quad(starts.x + steps), k_quad(starts.y + steps), k_quad(starts.z + steps), k_quad(starts.w + steps));
}

// This invocation's share of 16 positions of the values.
fn fetch_values(start: u32, col: u32, position: u32, end: u32) -> array<array<vec4f, VALUE_QUADS>, 2> {
    var values: array<array<vec4f, VALUE_QUADS>, 2>;
    /* unroll */ for (var half = 0u; half < 2u; half++) {
        let at = start + min(position + 8u * half, end - 1u) * params.v.position;
        /* unroll */ for (var j = 0u; j < VALUE_QUADS; j++) {
            values[half][j] = v_quad(at + min(col + 64u * j + QUAD, vec4u(params.value_size - 1u)));
        }
    }
    return values;
}

fn add_scores(lane: u32) {
    for (var stretch = 0u; stretch < 16u / UNROLLED; stretch++) {
        /* unroll */ for (var next = 0u; next < UNROLLED; next++) {
            let step = stretch * UNROLLED + next;
            let keys = right[step * RIGHT_PITCH + lane % 16u];
            /* unroll */ for (var quad = 0u; quad < ROW_QUADS; quad++) {
                let queries = left[step * PITCH + lane / 16u % 8u + 8u * quad];
                /* unroll */ for (var e = 0u; e < 4u; e++) {
                    scores[4u * quad + e] = fma(vec4f(queries[e]), keys, scores[4u * quad + e]);
                }
            }
        }
    }
}

// This is the slower way, for values that a weight of 0 would not cancel.
fn add_special_values(lane: u32) {
    for (var step = 0u; step < 16u; step++) {
        /* unroll */ for (var i = 0u; i < ROWS; i++) {
            let weight = left[step * PITCH + lane / 16u % 8u + 8u * (i / 4u)][i % 4u];
            /* unroll */ for (var j = 0u; j < VALUE_QUADS; j++) {
                sums[i][j] = weighed(sums[i][j], weight, right[step * RIGHT_PITCH + lane % 16u + 16u * j]);
            }
        }
    }
}

fn add_values(lane: u32) {
    for (var stretch = 0u; stretch < 16u / UNROLLED; stretch++) {
        /* unroll */ for (var next = 0u; next < UNROLLED; next++) {
            let step = stretch * UNROLLED + next;
            /* unroll */ for (var j = 0u; j < VALUE_QUADS; j++) {
                let values = right[step * RIGHT_PITCH + lane % 16u + 16u * j];
                /* unroll */ for (var quad = 0u; quad < ROW_QUADS; quad++) {
                    let weights = left[step * PITCH + lane / 16u % 8u + 8u * quad];
                    /* unroll */ for (var e = 0u; e < 4u; e++) {
                        sums[4u * quad + e][j] = fma(vec4f(weights[e]), values, sums[4u * quad + e][j]);
                    }
                }
            }
        }
    }
}

// Puts one value of each of this invocation's rows in `left`.
fn share(lane: u32, values: array<f32, ROWS>) {
    /* unroll */ for (var quad = 0u; quad < ROW_QUADS; quad++) {
        var four = vec4f();
        /* unroll */ for (var e = 0u; e < 4u; e++) {
            four[e] = values[4u * quad + e];
        }
        left[lane % 16u * PITCH + lane / 16u % 8u + 8u * quad] = four;
    }
}

// Gives the place in the tile of an invocation's row number `i`.
fn row_of(lane: u32, i: u32) -> u32 {
    return (lane / 16u % 8u + i / 4u * 8u) * 4u + i % 4u;
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let group = unfold(id, grid);
    if group >= params.groups {
        return;
    }
    let rows = params.lines.z * params.lines.w;
    let matrices = params.lines.x * params.lines.y;
    let slabs = ceil_div(params.value_size, 64u * VALUE_QUADS);
    let tiles = ceil_div(rows, TILE_ROWS);
    let matrix = group % matrices;
    let slab = group / matrices % slabs;
    // The last tokens see the most, so they start first.
    let corner = (tiles - 1u - group / (matrices * slabs) % tiles) * TILE_ROWS;
    let split = group / (matrices * slabs * tiles);
    let col = slab * 64u * VALUE_QUADS + lane % 16u * 4u;
    let end = min(min((split + 1u) * params.split_length, params.positions), horizon(min(corner + TILE_ROWS, rows) - 1u));
    let first_line = line_of(matrix, 0u);

    // Half of the invocations load the queries, and half the keys.
    let loads_queries = lane < 64u;
    var starts: vec4u;
    /* unroll */ for (var e = 0u; e < 4u; e++) {
        starts[e] = start_of(params.q, line_of(matrix, min(corner + lane / 4u % 16u * 4u + e, rows - 1u)));
    }
    var peaks: array<f32, ROWS>;
    var totals: array<f32, ROWS>;
    /* unroll */ for (var i = 0u; i < ROWS; i++) {
        peaks[i] = LOWEST;
    }

    for (var first = split * params.split_length; first < end; first += 64u) {
        if !loads_queries {
            starts = start_of(params.k, first_line) + min(first + lane / 4u % 16u + 16u * QUAD, vec4u(end - 1u)) * params.k.position;
        }
        var lines = fetch_lines(loads_queries, starts, lane % 4u * 4u);
        scores = array<vec4f, ROWS>();
        for (var depth = 0u; depth < params.size; depth += 16u) {
            workgroupBarrier();
            /* unroll */ for (var e = 0u; e < 4u; e++) {
                let step = select(vec4f(), vec4f(lines[0][e], lines[1][e], lines[2][e], lines[3][e]), depth + lane % 4u * 4u + e < params.size);
                if loads_queries {
                    left[(lane % 4u * 4u + e) * PITCH + lane / 4u % 16u] = step * params.scale;
                } else {
                    right[(lane % 4u * 4u + e) * RIGHT_PITCH + lane / 4u % 16u] = step;
                }
            }
            workgroupBarrier();
            if depth + 16u < params.size {
                lines = fetch_lines(loads_queries, starts, depth + 16u + lane % 4u * 4u);
            }
            add_scores(lane);
        }
        var values = fetch_values(start_of(params.v, first_line), col, first + lane / 16u, end);

        let positions = first + lane % 16u + 16u * QUAD;
        if mask_given || first + 64u > min(end, horizon(corner)) {
            /* unroll */ for (var i = 0u; i < ROWS; i++) {
                let row = min(corner + row_of(lane, i), rows - 1u);
                let mask = mask_quad(start_of(params.mask, line_of(matrix, row)) + min(positions, vec4u(end - 1u)) * params.mask.position);
                let is_seen = (positions < vec4u(min(end, horizon(row)))) & !is_masked(mask);
                scores[i] = select(vec4f(params.minus_infinity), scores[i] + mask, is_seen);
            }
        }
        /* unroll */ for (var i = 0u; i < ROWS; i++) {
            let own = max(max(scores[i].x, scores[i].y), max(scores[i].z, scores[i].w));
            if own > peaks[i] {
                atomicMax(&peak_keys[row_of(lane, i)], key_of(own));
            }
        }
        workgroupBarrier();
        /* unroll */ for (var i = 0u; i < ROWS; i++) {
            let peak = value_of(atomicLoad(&peak_keys[row_of(lane, i)]));
            let kept = fade(peaks[i], peak);
            peaks[i] = peak;
            scores[i] = select(exp(scores[i] - peak), vec4f(), is_masked(scores[i]));
            totals[i] = fma(totals[i], kept, (scores[i].x + scores[i].y) + (scores[i].z + scores[i].w));
            /* unroll */ for (var j = 0u; j < VALUE_QUADS; j++) {
                sums[i][j] = weighed(vec4f(), kept, sums[i][j]);
            }
        }

        for (var position = first; position < min(first + 64u, end); position += 16u) {
            var weights: array<f32, ROWS>;
            /* unroll */ for (var i = 0u; i < ROWS; i++) {
                weights[i] = scores[i].x;
                scores[i] = scores[i].yzwx;
            }
            if position > first {
                workgroupBarrier();
            }
            share(lane, weights);
            /* unroll */ for (var half = 0u; half < 2u; half++) {
                /* unroll */ for (var j = 0u; j < VALUE_QUADS; j++) {
                    right[(lane / 16u % 8u + 8u * half) * RIGHT_PITCH + lane % 16u + 16u * j] = values[half][j];
                    if any((bitcast<vec4u>(values[half][j]) << vec4u(1u)) >= vec4u(0xff000000u)) { atomicStore(&has_special, 1u); }
                }
            }
            workgroupBarrier();
            if position < first + 48u {
                values = fetch_values(start_of(params.v, first_line), col, position + 16u + lane / 16u, end);
            }
            if atomicLoad(&has_special) == 0u { add_values(lane); } else { add_special_values(lane); }
        }
    }

    workgroupBarrier();
    share(lane, totals);
    workgroupBarrier();
    var team_totals: array<vec4f, ROW_QUADS>;
    for (var member = 0u; member < 16u; member++) {
        /* unroll */ for (var quad = 0u; quad < ROW_QUADS; quad++) {
            team_totals[quad] += left[member * PITCH + lane / 16u % 8u + 8u * quad];
        }
    }
    // This is the twin of `finish` in scores.wgsl. Calling that here halves the speed on NVIDIA for heads of 128.
    /* unroll */ for (var i = 0u; i < ROWS; i++) {
        let row = corner + row_of(lane, i);
        let total = team_totals[i / 4u][i % 4u];
        let at = partials_of(matrix * rows + row, params.first_split + split);
        if row < rows && params.splits > 1u && col == 0u {
            partials[at] = peaks[i];
            partials[at + 1u] = total;
        }
        /* unroll */ for (var j = 0u; j < VALUE_QUADS; j++) {
            let count = select(0u, min(params.value_size - col - 64u * j, 4u), row < rows && col + 64u * j < params.value_size);
            if params.splits > 1u {
                // An index that is not constant would keep all the sums in memory.
                /* unroll */ for (var e = 0u; e < 4u; e++) {
                    if e < count { partials[at + 2u + col + 64u * j + e] = sums[i][j][e]; }
                }
            } else if count > 0u {
                y_store(start_of(params.y, line_of(matrix, row)) + col + 64u * j, 1u, count, sums[i][j] * reciprocal(total));
            }
        }
    }
}
