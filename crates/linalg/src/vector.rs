//! Loops over slices, written so that the compiler gives them SIMD.

const LANES: usize = 8;
/// A longer sum is halved, so that its error does not grow with its length.
const MOST_TERMS: usize = 1024;

#[inline(always)]
fn fold_lanes(a: &[f64], b: &[f64], step: impl Fn(f64, f64, f64) -> f64) -> [f64; LANES] {
    let mut lanes = [0.0; LANES];
    let (a_chunks, a_rest) = a.as_chunks::<LANES>();
    let (b_chunks, b_rest) = b[..a.len()].as_chunks::<LANES>();
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        lanes = std::array::from_fn(|lane| step(lanes[lane], a[lane], b[lane]));
    }
    lanes[0] = a_rest.iter().zip(b_rest).fold(lanes[0], |sum, (&a, &b)| step(sum, a, b));
    lanes
}

#[inline(never)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    if a.len() > MOST_TERMS {
        let half = a.len() / 2;
        return dot(&a[..half], &b[..half]) + dot(&a[half..], &b[half..]);
    }
    fold_lanes(a, b, |sum, a, b| sum + a * b).iter().sum()
}

/// The second's values must not be negative.
pub fn dot_of_sizes(a: &[f64], b: &[f64]) -> f64 {
    fold_lanes(a, b, |sum, a, b| sum + a.abs() * b).iter().sum()
}

/// The squares of the values must be in range.
pub fn length(values: &[f64]) -> f64 {
    dot(values, values).sqrt()
}

#[inline(never)]
pub fn sum_of_sizes(values: &[f64]) -> f64 {
    fold_lanes(values, values, |sum, value, _| sum + value.abs()).iter().sum()
}

/// Unlike `f64::max`, this is one instruction in wasm. It passes over a NaN in `value`.
#[inline(always)]
pub fn larger(peak: f64, value: f64) -> f64 {
    if peak < value { value } else { peak }
}

/// Gives the largest size, and passes over NaN.
#[inline(never)]
pub fn largest(values: &[f64]) -> f64 {
    fold_lanes(values, values, |peak, value, _| larger(peak, value.abs())).into_iter().fold(0.0, larger)
}

pub fn place_of_largest(values: &[f64]) -> usize {
    let peak = largest(values);
    values.iter().position(|value| value.abs() == peak).unwrap_or(0)
}

#[inline(never)]
pub fn are_finite(values: &[f64]) -> bool {
    // Zero times a value is NaN unless the value is finite.
    fold_lanes(values, values, |sum, value, _| sum + 0.0 * value) == [0.0; LANES]
}

#[inline(never)]
pub fn add_scaled(sums: &mut [f64], factor: f64, values: &[f64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

#[inline(never)]
pub fn add_scaled_sizes(sums: &mut [f64], factor: f64, values: &[f64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value.abs());
}

#[inline(never)]
pub fn multiply_by(values: &mut [f64], factor: f64) {
    values.iter_mut().for_each(|value| *value *= factor);
}

/// Gives the places of the values from the least up. Equal ones keep their order.
pub fn rising_order(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_unstable_by(|&one, &other| values[one].total_cmp(&values[other]).then(one.cmp(&other)));
    order
}

pub fn picked(values: &[f64], places: &[usize]) -> Vec<f64> {
    places.iter().map(|&place| values[place]).collect()
}
