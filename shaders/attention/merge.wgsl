// An invocation merges the parts of one value of the result.
// import attention/lines

@compute @workgroup_size(LANES)
fn main(grid: Grid, @builtin(local_invocation_index) lane: u32) {
    let index = unfold(grid) * LANES + lane;
    let line = index / params.value_size;
    let rows = params.lines.z * params.lines.w;
    if line >= params.lines.x * params.lines.y * rows {
        return;
    }
    let pitch = params.value_size + 2u;
    let first = line * params.parts * pitch;
    var peak = LOWEST;
    for (var part = 0u; part < params.parts; part++) {
        peak = max(peak, partials[first + part * pitch]);
    }
    var sums = vec2f();
    for (var part = 0u; part < params.parts; part++) {
        let at = first + part * pitch;
        sums += fade(partials[at], peak) * vec2f(partials[at + 1u], partials[at + 2u + index % params.value_size]);
    }
    let to = start_of(params.y, line_of(line / rows, line % rows)) + index % params.value_size;
    y_store(to, 1u, 1u, vec4f(sums.y * reciprocal(sums.x)));
}
