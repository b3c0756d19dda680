// One workgroup factors a block's columns.
// import lu/system

// This holds the block's part of U by columns, with zeros where it is not known yet.
var<workgroup> upper: array<array<vec4f, QUADS>, BLOCK>;
var<workgroup> best_sizes: array<f32, LANES>;
var<workgroup> best_rows: array<u32, LANES>;
var<workgroup> pivot_row: array<vec4f, QUADS>;

// Brings one column up to date, and gives this lane's best pivot to `best_sizes` and `best_rows`.
fn update_column(column: u32, lane: u32) {
    let diagonal = params.corner + column;
    var best_size = -1.0;
    var best_row = diagonal;
    for (var row = diagonal + lane; row < params.size; row += LANES) {
        let start = in_panel(row);
        var own = values[start + column / 4u];
        var sum = dot(own, upper[column][column / 4u]);
        for (var quad = 0u; quad < column / 4u; quad++) { sum += dot(values[start + quad], upper[column][quad]); }
        own -= select(vec4f(), vec4f(sum), QUAD == vec4u(column % 4u));
        values[start + column / 4u] = own;
        let size = abs(own[column % 4u]);
        if size > best_size && (params.is_definite == 0u || row == diagonal) {
            best_size = size;
            best_row = row;
        }
    }
    best_sizes[lane] = best_size;
    best_rows[lane] = best_row;
}

fn best_of(first: u32, gap: u32, count: u32) -> u32 {
    var best = first;
    for (var at = 1u; at < count; at++) {
        if best_sizes[first + at * gap] > best_sizes[best] { best = first + at * gap; }
    }
    return best;
}

@compute @workgroup_size(LANES)
fn main(@builtin(local_invocation_index) lane: u32) {
    for (var column = 0u; column < BLOCK; column++) {
        let diagonal = params.corner + column;
        update_column(column, lane);
        storageBarrier();
        workgroupBarrier();
        if lane < 8u {
            let best = best_of(lane, 8u, LANES / 8u);
            best_sizes[lane] = best_sizes[best];
            best_rows[lane] = best_rows[best];
        }
        workgroupBarrier();
        if lane < QUADS {
            let row = best_rows[best_of(0u, 1u, 8u)];
            pivot_row[lane] = values[in_panel(row) + lane];
            values[in_panel(row) + lane] = values[in_panel(diagonal) + lane];
            if lane == 0u {
                let place = in_panel(params.size) + column / 4u;
                values[place] = select(values[place], vec4f(f32(row)), QUAD == vec4u(column % 4u));
            }
        }
        workgroupBarrier();
        // Each lane works out a quad of U's new row.
        if lane < QUADS {
            var own = pivot_row[lane];
            // A matrix that proves not to be definite gets a pivot of 0, and so no solution.
            if params.is_definite == 1u { own = select(own, max(own, vec4f()), 4u * lane + QUAD == vec4u(column)); }
            let pivot = pivot_row[column / 4u][column % 4u];
            for (var at = 0u; at < 4u; at++) {
                let other = 4u * lane + at;
                if other <= column { continue; }
                var sum = 0.0;
                for (var quad = 0u; quad <= column / 4u; quad++) { sum += dot(pivot_row[quad], upper[other][quad]); }
                own[at] = (own[at] - sum) / pivot;
                upper[other][column / 4u][column % 4u] = own[at];
            }
            values[in_panel(diagonal) + lane] = own;
        }
        storageBarrier();
        workgroupBarrier();
    }
}
