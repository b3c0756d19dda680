// The product, on tensor cores, of two operands that mma_pack.wgsl has prepared. A workgroup
// computes 128 × 128 of c, and each of its four subgroups 4 × 4 fragments of 16 × 16.
// Fragments in reading order load faster straight from storage than through workgroup memory.
// import matmul/mma_enable
// import matmul/mma_scale
// import matmul/epilogue

struct Params { extent: Extent, epilogue: Epilogue, k: u32, groups: u32 }

// With 2 terms, three products are summed: low × low is below the error bound.
const TERMS = 1u;

const LANES = 128u;
const TILE = 128u;
// A turn takes two sets of fragments from each operand: two steps of k, or the two terms of one.
// This set of b is used first, with set 0 of a.
const EARLY = TERMS - 1u;
const LATE = 1u - EARLY;

alias Left = subgroup_matrix_left<f16, 16, 16>;
alias Right = subgroup_matrix_right<f16, 16, 16>;
alias Sum = subgroup_matrix_result<f32, 16, 16>;

@group(0) @binding(fragments_a_binding) var<storage, read> fragments_a: array<vec4u>;
@group(0) @binding(fragments_b_binding) var<storage, read> fragments_b: array<vec4u>;
// This holds the magnitudes of the lines of a, then those of b.
@group(0) @binding(magnitudes_binding) var<storage, read> magnitudes: array<u32>;

// Each subgroup has a strip of 16 × 64 sums on its way to the epilogue.
const STRIP = 256u;
var<workgroup> strips: array<vec4f, 4 * STRIP>;

alias Sums = array<array<Sum, 4>, 4>;

fn load_a(start: u32, which: u32) -> array<Left, 4> {
    var loaded: array<Left, 4>;
    /* unroll */ for (var i = 0u; i < 4u; i++) {
        loaded[i] = subgroupMatrixLoad<Left, row_major>(&fragments_a, start + which * STEP_WORDS + i * 32u, 2u);
    }
    return loaded;
}

fn load_b(start: u32, which: u32) -> array<Right, 4> {
    var loaded: array<Right, 4>;
    /* unroll */ for (var j = 0u; j < 4u; j++) {
        loaded[j] = subgroupMatrixLoad<Right, col_major>(&fragments_b, start + which * STEP_WORDS + j * 32u, 2u);
    }
    return loaded;
}

fn multiply(sums: ptr<function, Sums>, left: array<Left, 4>, right: array<Right, 4>) {
    /* unroll */ for (var j = 0u; j < 4u; j++) {
        /* unroll */ for (var i = 0u; i < 4u; i++) { (*sums)[i][j] = subgroupMatrixMultiplyAccumulate(left[i], right[j], (*sums)[i][j]); }
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(subgroup_id) subgroup: u32, @builtin(subgroup_invocation_id) member: u32) {
    let group = unfold(id, grid);
    if group >= params.groups { return; }
    let tiles = vec2u(ceil_div(params.extent.n, TILE), ceil_div(params.extent.m, TILE));
    let layer = group / (tiles.x * tiles.y);
    let tile = group % (tiles.x * tiles.y);
    let corner = vec2u(tile % tiles.x, tile / tiles.x) * TILE + vec2u(subgroup % 2u, subgroup / 2u) * PANEL;
    let lines = layer * tiles * TILE + corner;

    let turns = ceil_div(params.k, 32u) * TERMS;
    var at = lines / PANEL * turns * 2u * STEP_WORDS;
    var sums: Sums;
    // Each load has sixteen multiplications to hide behind.
    var early_a = load_a(at.y, 0u);
    var early_b = load_b(at.x, EARLY);
    for (var turn = 0u; turn < turns; turn++) {
        let late_a = load_a(at.y, 1u);
        let late_b = load_b(at.x, LATE);
        at += select(0u, 2u * STEP_WORDS, turn + 1u < turns);
        multiply(&sums, early_a, early_b);
        early_b = load_b(at.x, EARLY);
        if TERMS == 2u { multiply(&sums, early_a, late_b); }
        early_a = load_a(at.y, 0u);
        multiply(&sums, late_a, late_b);
    }

    let batch = batch_index(layer);
    let col = member % 16u * 4u;
    // Each member holds the exponents of two rows, and passes them round.
    let row_exponents = vec2i(excess_exponent(magnitudes[lines.y + member]), excess_exponent(magnitudes[lines.y + 32u + member]));
    var col_exponents: vec4i;
    /* unroll */ for (var e = 0u; e < 4u; e++) {
        col_exponents[e] = excess_exponent(magnitudes[params.extent.batches * tiles.y * TILE + lines.x + col + e]);
    }
    /* unroll */ for (var i = 0u; i < 4u; i++) {
        /* unroll */ for (var j = 0u; j < 4u; j++) { subgroupMatrixStore<row_major>(&strips, subgroup * STRIP + j * 4u, sums[i][j], 16u); }
        workgroupBarrier();
        /* unroll */ for (var pair = 0u; pair < 8u; pair++) {
            let row = i * 16u + pair * 2u + member / 16u;
            // The factor is applied in two halves, since the whole may lie outside f32 when the result does not.
            let exponent = col_exponents + subgroupShuffle(row_exponents[i / 2u], row % 32u);
            let first_half = exponent >> vec4u(1u);
            let value = strips[subgroup * STRIP + pair * 32u + member] * power_of_two(first_half);
            finish(Layer(batch, 0u), corner.y + row, corner.x + col, 1u, value * power_of_two(exponent - first_half));
        }
        workgroupBarrier();
    }
}
