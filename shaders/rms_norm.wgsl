// import common/squares

fn result(x: f32, col: u32, summary: vec4f) -> f32 {
    let peak = max(summary.x, params.root_epsilon);
    let padding = params.root_epsilon * shrink(peak);
    let mean_square = rebase(summary, peak) / f32(params.length) + padding * padding;
    let y = x * shrink(peak) / select(sqrt(mean_square), 1.0, bitcast<u32>(mean_square) == 0u);
    if weight_given { return y * weight_element(params.weight_offset + col); }
    return y;
}
