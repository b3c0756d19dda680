// Top-k works on lists of (key, index) entries, best first. crates/ops/src/topk/ranking.rs makes the same keys.
// import common/grid

@group(0) @binding(lists_binding) var<storage, read_write> lists: array<vec2u>;

const LANES = 128u;
// This is the key of NaN, under that of any number.
const NAN_KEY = 1u;
// Fills a list that has too few elements.
const PADDING = vec2u(0u, 0xffffffffu);

// Unsigned keys in the order of their floats, with one key for both zeros.
fn key_of(value: f32) -> u32 {
    let bits = bitcast<u32>(value);
    let size = bits & 0x7fffffffu;
    if size > 0x7f800000u { return NAN_KEY; }
    return select(0x80000000u - size, 0x80000000u + size, bits == size);
}

fn beats(one: vec2u, other: vec2u) -> bool {
    return one.x > other.x || (one.x == other.x && one.y < other.y);
}
