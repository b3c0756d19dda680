//! Four floats at a time.

pub mod doubles;
pub mod integers;
#[cfg_attr(target_arch = "wasm32", path = "wasm.rs")]
#[cfg_attr(not(target_arch = "wasm32"), path = "portable.rs")]
mod target;
#[cfg(target_arch = "wasm32")]
mod widener;

pub use target::*;
#[cfg(target_arch = "wasm32")]
pub use widener::Widener;

pub type Quad = [f32; 4];

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    sum_terms(a, b, multiply_add)
}

#[inline(always)]
pub fn add_squared_difference(a: F32x4, b: F32x4, sum: F32x4) -> F32x4 {
    multiply_add(sub(a, b), sub(a, b), sum)
}

pub fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    sum_terms(a, b, add_squared_difference)
}

/// Gives a · b and b · b in one pass.
pub fn dot_and_squares(a: &[f32], b: &[f32]) -> [f32; 2] {
    let (a_sixteens, a_rest) = a.as_chunks::<16>();
    let (b_sixteens, b_rest) = b.as_chunks::<16>();
    let [mut d0, mut d1, mut d2, mut d3, mut s0, mut s1, mut s2, mut s3] = [splat(0.0); 8];
    for (a, b) in a_sixteens.iter().zip(b_sixteens) {
        let step = |at: usize, dot: &mut F32x4, squares: &mut F32x4| {
            let value = load(&b.as_chunks().0[at]);
            *dot = multiply_add(load(&a.as_chunks().0[at]), value, *dot);
            *squares = multiply_add(value, value, *squares);
        };
        step(0, &mut d0, &mut s0);
        step(1, &mut d1, &mut s1);
        step(2, &mut d2, &mut s2);
        step(3, &mut d3, &mut s3);
    }
    let sums = [sum_lanes(add(add(d0, d1), add(d2, d3))), sum_lanes(add(add(s0, s1), add(s2, s3)))];
    a_rest.iter().zip(b_rest).fold(sums, |[dot, squares], (a, b)| [dot + a * b, squares + b * b])
}

#[inline(always)]
fn sum_terms(a: &[f32], b: &[f32], add_term: impl Fn(F32x4, F32x4, F32x4) -> F32x4) -> f32 {
    let ((a_quads, a_rest), (b_quads, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let ((a_fours, a_last), (b_fours, b_last)) = (a_quads.as_chunks::<4>(), b_quads.as_chunks::<4>());
    // There are four sums, so that no multiply-add waits for the one before.
    let [mut s0, mut s1, mut s2, mut s3] = [splat(0.0); 4];
    for (a, b) in a_fours.iter().zip(b_fours) {
        s0 = add_term(load(&a[0]), load(&b[0]), s0);
        s1 = add_term(load(&a[1]), load(&b[1]), s1);
        s2 = add_term(load(&a[2]), load(&b[2]), s2);
        s3 = add_term(load(&a[3]), load(&b[3]), s3);
    }
    for (a, b) in a_last.iter().zip(b_last) {
        s0 = add_term(load(a), load(b), s0);
    }
    let sum = sum_lanes(add(add(s0, s1), add(s2, s3)));
    a_rest.iter().zip(b_rest).fold(sum, |sum, (&a, &b)| sum + lanes(add_term(splat(a), splat(b), splat(0.0)))[0])
}

#[inline(always)]
pub fn dot_sixteen([a, b, c, d]: [F32x4; 4], values: &[Quad; 4]) -> F32x4 {
    let sum = multiply_add(b, load(&values[1]), mul(a, load(&values[0])));
    multiply_add(d, load(&values[3]), multiply_add(c, load(&values[2]), sum))
}

/// Fills the whole sixteens of a line from narrow values, and gives how many values that was.
#[inline(always)]
pub fn store_widened<const BYTES: usize>(
    narrow: &[[u8; BYTES]],
    line: &mut [f32],
    widen: impl Fn(&[u8; BYTES]) -> [F32x4; 4],
) -> usize {
    for (out, sixteen) in line.as_chunks_mut().0.as_chunks_mut::<4>().0.iter_mut().zip(narrow) {
        let [a, b, c, d] = widen(sixteen);
        store(&mut out[0], a);
        store(&mut out[1], b);
        store(&mut out[2], c);
        store(&mut out[3], d);
    }
    line.len() / 16 * 16
}

/// Gives the dot product of narrow values with floats for as long as `widen` gives any, and how many sixteens that was.
#[inline(always)]
pub fn dot_widened<const BYTES: usize>(
    narrow: &[[u8; BYTES]],
    values: &[[Quad; 4]],
    widen: impl Fn(&[u8; BYTES]) -> Option<[F32x4; 4]>,
) -> (F32x4, usize) {
    let ([mut s0, mut s1, mut s2, mut s3], mut count) = ([splat(0.0); 4], 0);
    for (sixteen, values) in narrow.iter().zip(values) {
        let Some([a, b, c, d]) = widen(sixteen) else { break };
        s0 = multiply_add(a, load(&values[0]), s0);
        s1 = multiply_add(b, load(&values[1]), s1);
        s2 = multiply_add(c, load(&values[2]), s2);
        s3 = multiply_add(d, load(&values[3]), s3);
        count += 1;
    }
    (add(add(s0, s1), add(s2, s3)), count)
}

#[inline(always)]
pub fn sum_lanes(quad: F32x4) -> f32 {
    let [a, b, c, d] = lanes(quad);
    (a + b) + (c + d)
}

/// Quads are added in f32 over short stretches only, so that the error does not grow with the length.
pub fn sum(values: &[f32]) -> f64 {
    let ((quads, rest), widened) = (values.as_chunks(), |&x: &f32| f64::from(x));
    let stretches =
        quads.chunks(64).map(|quads| lanes(quads.iter().fold(splat(0.0), |sum, quad| add(sum, load(quad)))));
    stretches.fold(rest.iter().map(widened).sum(), |sum, lanes| sum + lanes.iter().map(widened).sum::<f64>())
}

/// sums += factor · values
pub fn axpy(sums: &mut [f32], factor: f32, values: &[f32]) {
    let ((sum_quads, sum_rest), (quads, rest)) = (sums.as_chunks_mut::<4>(), values.as_chunks::<4>());
    for (sum, quad) in sum_quads.iter_mut().zip(quads) {
        store(sum, multiply_add(splat(factor), load(quad), load(sum)));
    }
    // The rest is rounded as the quads are, so that a value's bits do not depend on where a part starts.
    for (sum, &value) in sum_rest.iter_mut().zip(rest) {
        *sum = lanes(multiply_add(splat(factor), splat(value), splat(*sum)))[0];
    }
}

#[inline(always)]
pub fn lanes(quad: F32x4) -> Quad {
    bytemuck::cast(quad)
}

/// Hides the constants of a loop, which V8 would otherwise build anew, in three instructions, at each use.
#[inline(always)]
pub fn in_registers<const COUNT: usize>(constants: [F32x4; COUNT]) -> [F32x4; COUNT] {
    std::hint::black_box(constants)
}

/// Changes each value in place.
#[inline(always)]
pub fn map(values: &mut [f32], function: impl Fn(F32x4) -> F32x4) {
    let (quads, rest) = values.as_chunks_mut::<4>();
    let mut last = [0.0; 4];
    last[..rest.len()].copy_from_slice(rest);
    for quads in [quads, std::slice::from_mut(&mut last)] {
        for quad in quads {
            store(quad, function(load(quad)));
        }
    }
    rest.copy_from_slice(&last[..rest.len()]);
}

pub fn scale(values: &mut [f32], factor: f32) {
    map(values, |values| mul(values, splat(factor)));
}

/// Changes each value in place, by the other value at its index.
#[inline(always)]
pub fn combine(values: &mut [f32], others: &[f32], function: impl Fn(F32x4, F32x4) -> F32x4) {
    let ((quads, rest), (other_quads, other_rest)) = (values.as_chunks_mut::<4>(), others.as_chunks::<4>());
    for (quad, other) in quads.iter_mut().zip(other_quads) {
        store(quad, function(load(quad), load(other)));
    }
    for (value, &other) in rest.iter_mut().zip(other_rest) {
        *value = lanes(function(splat(*value), splat(other)))[0];
    }
}

/// Horner's rule, from the highest power down.
#[macro_export]
macro_rules! polynomial {
($x:expr; $first:expr $(, $rest:expr)*) => {{
    let sum = $crate::simd::splat($first);
    $(let sum = $crate::simd::multiply_add(sum, $x, $crate::simd::splat($rest));)*
    sum
}};
}
pub use polynomial;

/// exp(−x) for x ≥ 0, within 2 ULP, and 0 where that would be subnormal.
#[inline(always)]
pub fn decay(x: F32x4) -> F32x4 {
    // Adding this leaves the biased exponent of the nearest power of two in the low bits.
    const ROUNDER: f32 = 12_582_912.0 + 127.0;
    // ln 2 in two parts, of which the first has few bits.
    const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    let rounded = multiply_add(x, splat(-std::f32::consts::LOG2_E), splat(ROUNDER));
    let halvings = sub(splat(ROUNDER), rounded);
    let rest = multiply_add(halvings, splat(LN_2[1]), sub(mul(halvings, splat(LN_2[0])), x));
    let series = polynomial!(rest; 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0);
    select(splat(0.0), mul(series, shift_left(rounded, 23)), less(splat(87.0), x))
}
