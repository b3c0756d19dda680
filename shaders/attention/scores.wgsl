// What the kernels that go through the positions share.
// import attention/lines

const MINUS_INFINITY_BITS = 0xff800000u;

// Unsigned keys in the order of the floats, from 0 for the lowest, so that an atomic can find a peak.
fn key_of(value: f32) -> u32 {
    let bits = bitcast<u32>(value);
    return (bits ^ (bitcast<u32>(bitcast<i32>(bits) >> 31u) | 0x80000000u)) - 0x800000u;
}

fn value_of(key: u32) -> f32 {
    let bits = key + 0x800000u;
    return bitcast<f32>(bits ^ (bitcast<u32>(bitcast<i32>(~bits) >> 31u) | 0x80000000u));
}

// Gives how many of this dispatch's positions a row sees.
fn horizon(row: u32) -> u32 {
    return max(params.first_horizon + row / params.lines.z, params.first_position) - params.first_position;
}

// Drivers may assume that floats are finite, so a mask is told by its bits.
fn is_masked(scores: vec4f) -> vec4<bool> {
    return bitcast<vec4u>(scores) == vec4u(MINUS_INFINITY_BITS);
}

// Stores a quad of a row's sums: as the result, or as a split's share of it.
fn finish(matrix: u32, row: u32, split: u32, col: u32, peak: f32, total: f32, sums: vec4f) {
    let rows = params.lines.z * params.lines.w;
    if row >= rows || col >= params.value_size {
        return;
    }
    let count = min(params.value_size - col, 4u);
    if params.splits == 1u {
        y_store(start_of(params.y, line_of(matrix, row)) + col, 1u, count, sums * reciprocal(total));
        return;
    }
    let at = partials_of(matrix * rows + row, params.first_split + split);
    if col == 0u {
        partials[at] = peak;
        partials[at + 1u] = total;
    }
    /* unroll */ for (var e = 0u; e < 4u; e++) {
        if e < count { partials[at + 2u + col + e] = sums[e]; }
    }
}
