//! The secular equation 1 + Σ wᵢ / (pᵢ − λ) = 0, whose roots are the eigenvalues of a diagonal matrix plus one of rank 1.
//!
//! faer's solver (`svd/bidiag_svd.rs:76` in 0.24.4) stops when two steps are close, even far from the root, and so
//! invents values. Its divide and conquer cannot be given another, so that is written here too. This solver keeps each
//! root in a bracket, and stops only when the equation holds to its own rounding error.

use crate::sharing::{by_stretches, work_of};
use crate::vector::{length, multiply_by};
use gemm::pair::{self, Pair, load, mul_add, splat, total};

/// After this many steps by interpolation, which usually takes four, only bisection is used.
const MOST_INTERPOLATIONS: usize = 30;
const STEPS: usize = 5;
/// A term has a division, which takes as long as this many multiply-adds.
const WORK_OF_TERM: usize = 8;

/// A root as its distance from the nearer pole, which keeps its distances from all poles accurate.
#[derive(Clone, Copy)]
struct Root {
    pole: usize,
    offset: f64,
}

pub struct Secular {
    /// These rise strictly.
    values: Vec<f64>,
    /// For singular values, the poles are the squares of the values.
    is_squared: bool,
    roots: Vec<Root>,
}

/// Gives Σ w / (gap − offset) and its derivative, for the poles on one side of a root.
fn sum_terms(weights: &[f64], gaps: &[f64], offset: f64) -> [f64; 2] {
    let mut sums = splat(0.0);
    let mut slopes = splat(0.0);
    let mut add = |weights: Pair, gaps: Pair| {
        let reciprocals = pair::div(splat(1.0), pair::add(gaps, splat(-offset)));
        let terms = pair::mul(weights, reciprocals);
        sums = pair::add(sums, terms);
        slopes = mul_add(terms, reciprocals, slopes);
    };
    let (weights, last_weight) = weights.as_chunks();
    let (gaps, last_gap) = gaps.as_chunks();
    weights.iter().zip(gaps).for_each(|(weights, gaps)| add(load(weights), load(gaps)));
    if let ([weight], [gap]) = (last_weight, last_gap) {
        add(load(&[*weight, 0.0]), splat(*gap));
    }
    [total(sums), total(slopes)]
}

/// Halves the count of f64 values between two positive ones, so that a bracket closes within 64 steps.
fn between(low: f64, high: f64) -> f64 {
    f64::from_bits(low.to_bits().midpoint(high.to_bits()))
}

impl Secular {
    /// The weights must be positive.
    pub fn solve(values: Vec<f64>, is_squared: bool, weights: &[f64]) -> Self {
        let mut equation = Self { values, is_squared, roots: Vec::new() };
        let count = weights.len();
        let mut roots = vec![Root { pole: 0, offset: 0.0 }; count];
        by_stretches(work_of([count, count, STEPS * WORK_OF_TERM]), &mut roots, 1, &|first, roots| {
            let mut gaps = vec![0.0; count];
            roots
                .iter_mut()
                .zip(first..)
                .for_each(|(root, index)| *root = equation.find_root(index, weights, &mut gaps));
        });
        equation.roots = roots;
        equation
    }

    /// Writes how far each pole from `first` on is past one of them, less an offset.
    #[inline(never)]
    fn write_gaps(&self, Root { pole, offset }: Root, first: usize, gaps: &mut [f64]) {
        let origin = self.values[pole];
        for (gap, value) in gaps.iter_mut().zip(&self.values[first..]) {
            *gap = (value - origin) * if self.is_squared { value + origin } else { 1.0 } - offset;
        }
    }

    /// Finds the root just past a pole. Each step models the poles on either side by one, as in Li's "middle way".
    fn find_root(&self, index: usize, weights: &[f64], gaps: &mut [f64]) -> Root {
        let sides = |gaps: &[f64], offset| {
            [0..index + 1, index + 1..gaps.len()].map(|side| sum_terms(&weights[side.clone()], &gaps[side], offset))
        };
        self.write_gaps(Root { pole: index, offset: 0.0 }, 0, gaps);
        // The last root is within the sum of the weights of its pole, so a pole of no weight can stand past that.
        let width = gaps.get(index + 1).copied().unwrap_or_else(|| 4.0 * weights.iter().sum::<f64>());
        let mut distance = width / 2.0;
        let [mut near, mut far] = sides(gaps, distance);
        // From the right pole, the equation is the mirror image of that from the left.
        let is_mirrored = 1.0 + near[0] + far[0] < 0.0;
        let sign = if is_mirrored { -1.0 } else { 1.0 };
        let pole = index + usize::from(is_mirrored);
        if is_mirrored {
            self.write_gaps(Root { pole, offset: 0.0 }, 0, gaps);
        }
        let mut bracket = [0.0, distance];
        for step in 0.. {
            if is_mirrored {
                std::mem::swap(&mut near, &mut far);
            }
            let value = sign * (1.0 + near[0] + far[0]);
            if value.abs() <= 2.0 * f64::EPSILON * (1.0 + near[0].abs() + far[0].abs()) {
                break;
            }
            bracket[usize::from(value > 0.0)] = distance;
            // The model is constant − own / x + other / (width − x), which is a quadratic in x.
            let rest = width - distance;
            let constant = value + near[1] * distance - far[1] * rest;
            let own = near[1] * distance * distance;
            let linear = constant * width + own + far[1] * rest * rest;
            let root = (linear * linear - 4.0 * constant * own * width).abs().sqrt();
            let guess =
                if linear > 0.0 { 2.0 * own * width / (linear + root) } else { (linear - root) / constant / 2.0 };
            let is_inside = |x: f64| bracket[0] < x && x < bracket[1];
            let next = match step < MOST_INTERPOLATIONS && is_inside(guess) {
                true => guess,
                // No weight is so small that its root is nearer to its pole than this.
                false => between(bracket[0].max(1e-100), bracket[1]),
            };
            if guess == distance || !is_inside(next) {
                break;
            }
            distance = next;
            [near, far] = sides(gaps, sign * distance);
        }
        Root { pole, offset: sign * distance }
    }

    pub fn value(&self, root: usize) -> f64 {
        let Root { pole, offset } = self.roots[root];
        let origin = self.values[pole];
        origin + if self.is_squared { offset / (origin + (origin * origin + offset).sqrt()) } else { offset }
    }

    /// Gives the z, with the signs of `signs`, of which the roots as found are the exact ones. Vectors made from that are
    /// orthogonal, as Gu and Eisenstat showed.
    pub fn exact_vector(&self, signs: &[f64]) -> Vec<f64> {
        let mut squares = vec![1.0; signs.len()];
        by_stretches(work_of([signs.len(), signs.len(), 2 * WORK_OF_TERM]), &mut squares, 1, &|first, squares| {
            let mut to_root = squares.to_vec();
            let mut to_pole = squares.to_vec();
            for (index, &root) in self.roots.iter().enumerate() {
                self.write_gaps(root, first, &mut to_root);
                self.write_gaps(Root { pole: index, offset: 0.0 }, first, &mut to_pole);
                if let Some(own) = index.checked_sub(first).and_then(|place| to_pole.get_mut(place)) {
                    *own = 1.0;
                }
                squares.iter_mut().zip(to_root.iter().zip(&to_pole)).for_each(|(it, (root, pole))| *it *= root / pole);
            }
        });
        squares.iter().zip(signs).map(|(square, sign)| square.abs().sqrt().copysign(*sign)).collect()
    }

    /// Writes a root's eigenvector or right singular vector, or else its left singular vector.
    pub fn write_vector(&self, root: usize, z: &[f64], is_left: bool, vector: &mut [f64]) {
        self.write_gaps(self.roots[root], 0, vector);
        vector.iter_mut().zip(z).for_each(|(entry, z)| *entry = z / *entry);
        if is_left {
            vector.iter_mut().zip(&self.values).for_each(|(entry, value)| *entry *= value);
            vector[0] = -1.0;
        }
        multiply_by(vector, length(vector).recip());
    }
}
