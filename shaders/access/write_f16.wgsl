// import access/narrow_f16
// import access/write_narrow

const NARROW_BITS = 16u;

fn narrow(value: f32, place: u32) -> u32 {
    return narrow_from(value, value, place);
}
