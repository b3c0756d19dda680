// An invocation turns one pair, whose values lie `gap` apart. Rows are heads, and columns are pairs.
// import common/matrix

struct Params { extent: Extent, x: Strides, cos: Strides, sin: Strides, y: Strides, gap: u32 }

const LANES = 128u;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = unfold(id, grid) * LANES + lane;
    let pair = index % params.extent.n;
    let head = index / params.extent.n % params.extent.m;
    let token = index / params.extent.n / params.extent.m;
    if token >= params.extent.batches {
        return;
    }
    let batch = batch_index(token);
    let at = locate(params.x, batch, head, pair);
    let x = vec2f(x_element(at), x_element(at + params.gap));
    let cosine = cos_element(locate(params.cos, batch, 0u, pair));
    let sine = sin_element(locate(params.sin, batch, 0u, pair));
    y_store(locate(params.y, batch, head, pair), params.gap, 2u, (x * cosine + vec2f(-x.y, x.x) * sine).xyxy);
}
