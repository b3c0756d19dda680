// For indices that the host has checked, and sent as their bits plus INTEGER_BIAS of crates/ops/src/lookup.rs.

fn index_of(value: f32) -> u32 {
    return bitcast<u32>(value) - 0x800000u;
}
