// The product, on tensor cores, of two operands that tensor_pack.wgsl has prepared. A workgroup
// computes 128 × 128 of c, and each of its four subgroups 4 × 4 fragments of 16 × 16.
// Fragments in reading order load faster straight from storage than through workgroup memory.

// With 2 parts, three products are summed: low × low is below the error bound.
const PARTS = 1u;

const LANES = 128u;
const TILE = 128u;
const STEPS_AT_ONCE = 2u / PARTS;

alias Left = subgroup_matrix_left<f16, 16, 16>;
alias Right = subgroup_matrix_right<f16, 16, 16>;
alias Sum = subgroup_matrix_result<f32, 16, 16>;

@group(0) @binding(a_binding) var<storage, read> fragments_a: array<vec4u>;
@group(0) @binding(b_binding) var<storage, read> fragments_b: array<vec4u>;
// Those of a, then those of b.
@group(0) @binding(5) var<storage, read> magnitudes: array<u32>;

// For each subgroup, a strip of 16 × 64 sums on its way to the epilogue.
const STRIP = 256u;
var<workgroup> strips: array<vec4f, 4 * STRIP>;

@compute @workgroup_size(LANES)
fn main(grid: Grid, @builtin(subgroup_id) subgroup: u32, @builtin(subgroup_invocation_id) member: u32) {
    let group = unfold(grid);
    if group >= params.groups { return; }
    let tiles = vec2u(ceil_div(params.n, TILE), ceil_div(params.m, TILE));
    let layer = group / (tiles.x * tiles.y);
    let tile = group % (tiles.x * tiles.y);
    let corner = vec2u(tile % tiles.x, tile / tiles.x) * TILE + vec2u(subgroup % 2u, subgroup / 2u) * PANEL;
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
    let col = member % 16u * 4u;
    var col_exponents: vec4i;
    for (var e = 0u; e < 4u; e++) {
        col_exponents[e] = excess_exponent(magnitudes[params.batches * tiles.y * TILE + lines.x + col + e]);
    }
    for (var i = 0u; i < 4u; i++) {
        for (var j = 0u; j < 4u; j++) { subgroupMatrixStore<row_major>(&strips, subgroup * STRIP + j * 4u, sums[i][j], 16u); }
        workgroupBarrier();
        for (var pair = 0u; pair < 8u; pair++) {
            let row = i * 16u + pair * 2u + member / 16u;
            // In two halves, since the whole factor may lie outside f32 when the result does not.
            let exponent = col_exponents + excess_exponent(magnitudes[lines.y + row]);
            let first_half = exponent >> vec4u(1u);
            let value = strips[subgroup * STRIP + pair * 32u + member] * power_of_two(first_half);
            finish(part, corner.y + row, corner.x + col, value * power_of_two(exponent - first_half));
        }
        workgroupBarrier();
    }
}
