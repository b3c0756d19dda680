// The product, on tensor cores, of two operands that tensor_pack.wgsl has prepared. A workgroup
// computes 128 × 128 of c, and each of its four subgroups 4 × 4 fragments of 16 × 16.
// Fragments in reading order load faster straight from storage than through workgroup memory.

// With 2 parts, three products are summed: low × low is below the error bound.
const PARTS = 1u;

const LANES = 128u;
const TILE = 128u;
const STEPS_AT_ONCE = 2u / PARTS;
// Workgroups sweep bands of this many tile rows, so that those running together share operands.
const BAND = 16u;

alias Left = subgroup_matrix_left<f16, 16, 16>;
alias Right = subgroup_matrix_right<f16, 16, 16>;
alias Sum = subgroup_matrix_result<f32, 16, 16>;

@group(0) @binding(a_binding) var<storage, read> fragments_a: array<vec4u>;
@group(0) @binding(b_binding) var<storage, read> fragments_b: array<vec4u>;
// Those of a, then those of b.
@group(0) @binding(5) var<storage, read> magnitudes: array<u32>;

var<workgroup> results: array<vec4f, 4 * 64>;

@compute @workgroup_size(LANES)
fn main(grid: Grid, @builtin(subgroup_id) subgroup: u32, @builtin(subgroup_invocation_id) member: u32) {
    let group = unfold(grid);
    if group >= params.groups { return; }
    let tiles = vec2u(ceil_div(params.n, TILE), ceil_div(params.m, TILE));
    let layer = group / (tiles.x * tiles.y);
    let tile = group % (tiles.x * tiles.y);
    let band_start = tile / (BAND * tiles.x) * BAND;
    let band_rows = min(BAND, tiles.y - band_start);
    let in_band = tile - band_start * tiles.x;
    let corner = vec2u(in_band / band_rows, band_start + in_band % band_rows) * TILE + vec2u(subgroup % 2u, subgroup / 2u) * PANEL;
    let lines = layer * tiles * TILE + corner;

    let turns = ceil_div(params.k, 32u) * PARTS;
    var at = lines / PANEL * turns * 2u * STEP_WORDS;
    var sums: array<array<Sum, 4>, 4>;
    for (var turn = 0u; turn < turns; turn++) {
        for (var s = 0u; s < STEPS_AT_ONCE; s++) {
            var left: array<array<Left, 4>, PARTS>;
            for (var p = 0u; p < PARTS; p++) {
                for (var i = 0u; i < 4u; i++) {
                    left[p][i] = subgroupMatrixLoad<Left, row_major>(&fragments_a, at.y + (p * 4u + i) * 32u, 2u);
                }
            }
            for (var j = 0u; j < 4u; j++) {
                for (var q = 0u; q < PARTS; q++) {
                    let right = subgroupMatrixLoad<Right, col_major>(&fragments_b, at.x + (q * 4u + j) * 32u, 2u);
                    for (var p = 0u; p < PARTS; p++) {
                        for (var i = 0u; i < 4u; i++) {
                            if p + q < 2u { sums[i][j] = subgroupMatrixMultiplyAccumulate(left[p][i], right, sums[i][j]); }
                        }
                    }
                }
            }
            at += PARTS * STEP_WORDS;
        }
    }

    let part = part_of(layer);
    let b_magnitudes = params.batches * tiles.y * TILE + lines.x;
    for (var j = 0u; j < 4u; j++) {
        let col = j * 16u + member % 4u * 4u;
        var col_exponents: vec4i;
        for (var e = 0u; e < 4u; e++) { col_exponents[e] = excess_exponent(magnitudes[b_magnitudes + col + e]); }
        for (var i = 0u; i < 4u; i++) {
            subgroupMatrixStore<row_major>(&results, subgroup * 64u, sums[i][j], 4u);
            workgroupBarrier();
            for (var h = 0u; h < 2u; h++) {
                let row = i * 16u + h * 8u + member / 4u;
                // In two halves, since the whole factor may lie outside f32 when the result does not.
                let exponent = col_exponents + excess_exponent(magnitudes[lines.y + row]);
                let value = results[subgroup * 64u + h * 32u + member] * power_of_two(exponent / 2);
                finish(part, corner.y + row, corner.x + col, value * power_of_two(exponent - exponent / 2));
            }
            workgroupBarrier();
        }
    }
}
