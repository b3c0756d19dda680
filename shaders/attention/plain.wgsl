// One invocation for each quad of the result, which finds every score of its row for itself. It is slow, but compiles
// several times sooner than tiles.wgsl. It rounds as that does, step for step, so the two give the same bits.
// import attention/scores

fn score_of(line: vec4u, position: u32) -> f32 {
    let queries = start_of(params.q, line);
    let keys = start_of(params.k, line) + position * params.k.position;
    var score = 0.0;
    for (var depth = 0u; depth < params.size; depth += 4u) {
        let steps = min(depth + QUAD, vec4u(params.size - 1u));
        let scaled = select(vec4f(), q_quad(queries + steps) * params.scale, depth + QUAD < vec4u(params.size));
        // The driver must round the scaled queries, as it does when they pass through workgroup memory.
        let query = bitcast<vec4f>(bitcast<vec4u>(scaled) | vec4u(params.zero));
        let key = select(vec4f(), k_quad(keys + steps), depth + QUAD < vec4u(params.size));
        score = fma(query.w, key.w, fma(query.z, key.z, fma(query.y, key.y, fma(query.x, key.x, score))));
    }
    let mask = mask_quad(vec4u(start_of(params.mask, line) + position * params.mask.position));
    return select(score + mask.x, params.minus_infinity, is_masked(mask).x);
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let rows = params.lines.z * params.lines.w;
    let lines = params.lines.x * params.lines.y * rows;
    let quads = ceil_div(params.value_size, 4u);
    let index = unfold(id, grid) * LANES + lane;
    let split = index / quads / lines;
    let start = split * params.split_length;
    if split > 0u && start >= params.positions {
        return;
    }
    let col = index % quads * 4u;
    let matrix = index / quads % lines / rows;
    let row = index / quads % rows;
    let line = line_of(matrix, row);
    let values = start_of(params.v, line) + min(col + QUAD, vec4u(params.value_size - 1u));
    let end = min(min(start + params.split_length, params.positions), horizon(row));
    // The driver cannot unroll a loop whose length it does not know.
    let members = 16u + params.zero;

    var peak = LOWEST;
    var sums = vec4f();
    var totals: array<f32, 16>;
    var weights: array<f32, 64>;
    for (var first = start; first < end; first += 64u) {
        let earlier = peak;
        for (var step = 0u; step < 4u * members; step++) {
            var score = params.minus_infinity;
            if first + step < end { score = score_of(line, first + step); }
            if score > peak { peak = score; }
            weights[step] = score;
        }
        let kept = fade(earlier, peak);
        sums = weighed(vec4f(), kept, sums);
        for (var step = 0u; step < 4u * members; step++) {
            let weight = select(exp(weights[step] - peak), 0.0, is_masked(vec4f(weights[step])).x);
            weights[step] = weight;
            sums = weighed(sums, weight, v_quad(values + min(first + step, end - 1u) * params.v.position));
        }
        for (var i = 0u; i < members; i++) {
            totals[i] = fma(totals[i], kept, (weights[i] + weights[i + 16u]) + (weights[i + 32u] + weights[i + 48u]));
        }
    }
    var total = 0.0;
    for (var i = 0u; i < members; i++) { total += totals[i]; }
    finish(matrix, row, split, col, peak, total, sums);
}
