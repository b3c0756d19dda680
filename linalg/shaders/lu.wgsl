// Crout's LU with partial pivoting, in place, a block of columns at a time. L has the pivots, and U has ones on its
// diagonal. The same steps, run on right-hand sides, solve with the factors. Sizes are whole blocks.

struct Step {
    size: u32,
    // This is the first row and column of the block on the diagonal.
    corner: u32,
    // The target is the rest of the matrix, or the right-hand sides. These count quads.
    target_start: u32,
    target_pitch: u32,
    target_width: u32,
    is_upper: u32,
    is_definite: u32,
}

const BLOCK = 32u;
const QUADS = BLOCK / 4u;
const LANES = 128u;
const TILE_ROWS = 8u;

@group(0) @binding(0) var<uniform> current: Step;
// This holds the matrix, row-major, and then the right-hand sides.
@group(0) @binding(1) var<storage, read_write> values: array<vec4f>;
// This holds the row that each was swapped with. The last word is set if a definite matrix proves not to be.
@group(0) @binding(2) var<storage, read_write> pivots: array<u32>;

// Gives where a row's part of the block's columns starts.
fn in_panel(row: u32) -> u32 {
    return (row * current.size + current.corner) / 4u;
}

fn in_target(row: u32, quad: u32) -> u32 {
    return current.target_start + row * current.target_pitch + quad;
}

// This holds the block's part of U by columns, with zeros where it is not known yet.
var<workgroup> upper: array<array<vec4f, QUADS>, BLOCK>;
var<workgroup> best_sizes: array<f32, LANES>;
var<workgroup> best_rows: array<u32, LANES>;
var<workgroup> pivot_row: array<vec4f, QUADS>;

// Brings one column up to date, and gives this lane's best pivot to `best_sizes` and `best_rows`.
fn update_column(column: u32, lane: u32) {
    let diagonal = current.corner + column;
    var best_size = -1.0;
    var best_row = diagonal;
    for (var row = diagonal + lane; row < current.size; row += LANES) {
        let start = in_panel(row);
        var own = values[start + column / 4u];
        var sum = dot(own, upper[column][column / 4u]);
        for (var quad = 0u; quad < column / 4u; quad++) { sum += dot(values[start + quad], upper[column][quad]); }
        own -= select(vec4f(), vec4f(sum), vec4u(0u, 1u, 2u, 3u) == vec4u(column % 4u));
        values[start + column / 4u] = own;
        let size = abs(own[column % 4u]);
        if size > best_size && (current.is_definite == 0u || row == diagonal) {
            best_size = size;
            best_row = row;
        }
    }
    best_sizes[lane] = best_size;
    best_rows[lane] = best_row;
}

// Gives the best of `count` candidates that lie `gap` apart.
fn best_of(first: u32, gap: u32, count: u32) -> u32 {
    var best = first;
    for (var at = 1u; at < count; at++) {
        if best_sizes[first + at * gap] > best_sizes[best] { best = first + at * gap; }
    }
    return best;
}

// One workgroup factors the block's columns.
@compute @workgroup_size(LANES)
fn factor_panel(@builtin(local_invocation_index) lane: u32) {
    for (var column = 0u; column < BLOCK; column++) {
        let diagonal = current.corner + column;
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
            if lane == 0u { pivots[diagonal] = row; }
        }
        workgroupBarrier();
        // Each lane works out a quad of U's new row.
        if lane < QUADS {
            let pivot = pivot_row[column / 4u][column % 4u];
            if current.is_definite == 1u && lane == 0u && !(pivot > 0.0) { pivots[current.size] = 1u; }
            var own = pivot_row[lane];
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

var<workgroup> swaps: array<u32, BLOCK>;
var<workgroup> triangle: array<array<vec4f, QUADS>, BLOCK>;
var<workgroup> solved: array<array<vec4f, 4>, BLOCK>;

// Gives the row whose values the block's swaps bring to this one.
fn source_of(row: u32) -> u32 {
    var source = row;
    for (var left = BLOCK; left > 0u; left--) {
        let one = current.corner + left - 1u;
        let other = swaps[left - 1u];
        source = select(select(source, one, source == other), other, source == one);
    }
    return source;
}

// Swaps the target's rows, and solves its block of rows with a triangle. A workgroup takes four quads of each row.
@compute @workgroup_size(4, BLOCK)
fn solve_block(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) local: vec3u) {
    let row = current.corner + local.y;
    let quad = min(id.x, current.target_width - 1u);
    let is_inside = id.x < current.target_width;
    if local.x == 0u { swaps[local.y] = select(pivots[row], row, current.is_upper == 1u); }
    triangle[local.y][local.x] = values[in_panel(row) + local.x];
    triangle[local.y][local.x + 4u] = values[in_panel(row) + local.x + 4u];
    workgroupBarrier();
    let partner = swaps[local.y];
    var own = values[in_target(source_of(row), quad)];
    let displaced = values[in_target(source_of(partner), quad)];
    storageBarrier();
    // Lanes that have one partner write the same values to it.
    if is_inside && partner >= current.corner + BLOCK { values[in_target(partner, quad)] = displaced; }

    for (var turn = 0u; turn < BLOCK; turn++) {
        let at = select(turn, BLOCK - 1u - turn, current.is_upper == 1u);
        let factor = triangle[local.y][at / 4u][at % 4u];
        if local.y == at { solved[at][local.x] = own / select(factor, 1.0, current.is_upper == 1u); }
        workgroupBarrier();
        own -= factor * solved[at][local.x];
    }
    if is_inside { values[in_target(row, quad)] = solved[local.y][local.x]; }
}

// Takes the solved block's share off the target's rows below it, or above it. A workgroup takes a block of rows.
@compute @workgroup_size(LANES * TILE_ROWS / BLOCK, BLOCK / TILE_ROWS)
fn update_rows(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= current.target_width { return; }
    let top = select(current.corner + BLOCK, 0u, current.is_upper == 1u) + id.y * TILE_ROWS;
    var sums: array<vec4f, TILE_ROWS>;
    for (var quad = 0u; quad < QUADS; quad++) {
        let first = in_target(current.corner + 4u * quad, id.x);
        let pitch = current.target_pitch;
        let rows = mat4x4f(values[first], values[first + pitch], values[first + 2u * pitch], values[first + 3u * pitch]);
        for (var row = 0u; row < TILE_ROWS; row++) { sums[row] += rows * values[in_panel(top + row) + quad]; }
    }
    for (var row = 0u; row < TILE_ROWS; row++) { values[in_target(top + row, id.x)] -= sums[row]; }
}
