// For a token or a few, where reading the cache is all the work. A workgroup takes four rows of one matrix through
// its positions, 128 at a time. Keys and values go straight to registers, and a vector has an element for each row.
// import attention/scores

const VALUE_QUADS = 1u;

// This holds the share of each position's scores that each of four invocations sums. Padding avoids bank conflicts.
var<workgroup> shares: array<vec4f, 4u * PITCH>;
const PITCH = LANES + 2u;
var<workgroup> weights: array<vec4f, LANES>;
// This holds each row's largest score so far, as `key_of` gives it.
var<workgroup> peak_keys: array<atomic<u32>, 4>;

// `queries` are where the rows start, and `keys` where this invocation's four positions do.
fn share_scores(lane: u32, queries: vec4u, keys: vec4u) {
    var sums: array<vec4f, 4>;
    for (var depth = lane % 4u * 4u; depth < params.size; depth += 16u) {
        let steps = min(depth + QUAD, vec4u(params.size - 1u));
        let inside = depth + QUAD < vec4u(params.size);
        var rows: mat4x4f;
        /* unroll */ for (var e = 0u; e < 4u; e++) {
            rows[e] = select(vec4f(), q_quad(queries[e] + steps) * params.scale, inside);
        }
        /* unroll */ for (var e = 0u; e < 4u; e++) {
            sums[e] += select(vec4f(), k_quad(keys[e] + steps), inside) * rows;
        }
    }
    /* unroll */ for (var e = 0u; e < 4u; e++) {
        shares[lane % 4u * PITCH + lane / 4u + 32u * e] = sums[e];
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let group = unfold(id, grid);
    if group >= params.groups {
        return;
    }
    let last_row = params.lines.z * params.lines.w - 1u;
    let matrices = params.lines.x * params.lines.y;
    let slabs = ceil_div(params.value_size, 64u * VALUE_QUADS);
    let tiles = last_row / 4u + 1u;
    // Workgroups that read the same positions run together, and meet in the GPU's cache.
    let corner = group % tiles * 4u;
    let slab = group / tiles % slabs;
    let matrix = group / (tiles * slabs) % matrices;
    let split = group / (tiles * slabs * matrices);
    let col = slab * 64u * VALUE_QUADS + lane % 16u * 4u;
    let end = min(min((split + 1u) * params.split_length, params.positions), horizon(min(corner + 3u, last_row)));
    let keys = start_of(params.k, line_of(matrix, 0u));
    let values = start_of(params.v, line_of(matrix, 0u));

    var queries: vec4u;
    var masks: vec4u;
    var ends: vec4u;
    /* unroll */ for (var e = 0u; e < 4u; e++) {
        let row = min(corner + e, last_row);
        queries[e] = start_of(params.q, line_of(matrix, row));
        masks[e] = start_of(params.mask, line_of(matrix, row));
        ends[e] = select(min(end, horizon(row)), 0u, corner + e > last_row);
    }
    var peaks = vec4f(LOWEST);
    // An invocation totals every eighth position.
    var totals: vec4f;
    var sums: array<array<vec4f, 4>, VALUE_QUADS>;

    for (var first = split * params.split_length; first < end; first += LANES) {
        share_scores(lane, queries, keys + min(first + lane / 4u + 32u * QUAD, vec4u(end - 1u)) * params.k.position);
        let mask = mask_quad(masks + min(first + lane, end - 1u) * params.mask.position);
        workgroupBarrier();
        let products = (shares[lane] + shares[PITCH + lane]) + (shares[2u * PITCH + lane] + shares[3u * PITCH + lane]);
        let scores = select(vec4f(params.minus_infinity), products + mask, (vec4u(first + lane) < ends) & !is_masked(mask));
        /* unroll */ for (var e = 0u; e < 4u; e++) {
            if scores[e] > peaks[e] { atomicMax(&peak_keys[e], key_of(scores[e])); }
        }
        workgroupBarrier();
        /* unroll */ for (var e = 0u; e < 4u; e++) {
            let peak = value_of(atomicLoad(&peak_keys[e]));
            let kept = fade(peaks[e], peak);
            peaks[e] = peak;
            totals[e] *= kept;
            /* unroll */ for (var j = 0u; j < VALUE_QUADS; j++) { sums[j][e] = weighed(vec4f(), kept, sums[j][e]); }
        }
        weights[lane] = select(exp(scores - peaks), vec4f(), is_masked(scores));
        workgroupBarrier();

        for (var step = 0u; step < min(LANES, end - first); step += 32u) {
            /* unroll */ for (var i = 0u; i < 4u; i++) {
                let own = step + 8u * i + lane / 16u;
                let weight = weights[own % LANES];
                let at = values + min(first + own, end - 1u) * params.v.position;
                totals += weight;
                /* unroll */ for (var j = 0u; j < VALUE_QUADS; j++) {
                    let quad = v_quad(at + min(col + 64u * j + QUAD, vec4u(params.value_size - 1u)));
                    /* unroll */ for (var e = 0u; e < 4u; e++) { sums[j][e] = weighed(sums[j][e], weight[e], quad); }
                }
            }
        }
    }

    // The first 64 invocations each add up one quad of one row.
    let row = lane / 16u % 4u;
    /* unroll */ for (var j = 0u; j < VALUE_QUADS; j++) {
        workgroupBarrier();
        weights[lane] = totals;
        /* unroll */ for (var e = 0u; e < 4u; e++) { shares[e * PITCH + lane] = sums[j][e]; }
        workgroupBarrier();
        var total = 0.0;
        var sum = vec4f();
        for (var other = lane % 16u; other < LANES; other += 16u) {
            total += weights[other][row];
            sum += shares[row * PITCH + other];
        }
        if lane < 64u { finish(matrix, corner + row, split, col + 64u * j, peaks[row], total, sum); }
    }
}
