// A power of two near 1 / size, kept normal: GPUs flush the reciprocal of a large float. Squares of values
// scaled by it neither overflow nor underflow.
fn shrink(size: f32) -> f32 {
    let exponent = clamp((bitcast<u32>(size) >> 23u) & 0xffu, 1u, 253u);
    return bitcast<f32>((254u - exponent) << 23u);
}
