//! Four floats at a time.

#[cfg_attr(target_arch = "wasm32", path = "wasm.rs")]
#[cfg_attr(not(target_arch = "wasm32"), path = "portable.rs")]
mod lanes;

pub use lanes::*;

pub type Quad = [f32; 4];

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a_quads, a_rest), (b_quads, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let ((a_fours, a_last), (b_fours, b_last)) = (a_quads.as_chunks::<4>(), b_quads.as_chunks::<4>());
    // Four sums, so that no multiply-add waits for the one before.
    let [mut s0, mut s1, mut s2, mut s3] = [splat(0.0); 4];
    for (a, b) in a_fours.iter().zip(b_fours) {
        s0 = multiply_add(load(&a[0]), load(&b[0]), s0);
        s1 = multiply_add(load(&a[1]), load(&b[1]), s1);
        s2 = multiply_add(load(&a[2]), load(&b[2]), s2);
        s3 = multiply_add(load(&a[3]), load(&b[3]), s3);
    }
    for (a, b) in a_last.iter().zip(b_last) {
        s0 = multiply_add(load(a), load(b), s0);
    }
    let mut lanes = [0.0; 4];
    store(&mut lanes, add(add(s0, s1), add(s2, s3)));
    a_rest.iter().zip(b_rest).fold((lanes[0] + lanes[1]) + (lanes[2] + lanes[3]), |sum, (a, b)| sum + a * b)
}

/// sums += factor · values
pub fn axpy(sums: &mut [f32], factor: f32, values: &[f32]) {
    let ((sum_quads, sum_rest), (quads, rest)) = (sums.as_chunks_mut::<4>(), values.as_chunks::<4>());
    for (sum, quad) in sum_quads.iter_mut().zip(quads) {
        store(sum, multiply_add(splat(factor), load(quad), load(sum)));
    }
    sum_rest.iter_mut().zip(rest).for_each(|(sum, value)| *sum += factor * value);
}

/// out = function(a, b)
#[inline(always)]
pub fn combine(out: &mut [f32], a: &[f32], b: &[f32], function: impl Fn(F32x4, F32x4) -> F32x4) {
    let done = out.len() / 4 * 4;
    for ((out, a), b) in out.as_chunks_mut::<4>().0.iter_mut().zip(a.as_chunks::<4>().0).zip(b.as_chunks::<4>().0) {
        store(out, function(load(a), load(b)));
    }
    for ((out, &a), &b) in out.iter_mut().zip(a).zip(b).skip(done) {
        *out = bytemuck::cast::<F32x4, Quad>(function(splat(a), splat(b)))[0];
    }
}
