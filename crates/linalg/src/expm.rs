//! The matrix exponential, by Al-Mohy and Higham's scaling and squaring with a Padé approximant of degree 13.

use crate::balance::balance;
use crate::failure::{Failure, Result};
use crate::matrix::Matrix;
use crate::product::product;
use crate::scaling::{bring_into, exponent_of, negated, rescale, scale, scaled};
use crate::solve::{solve, triangle_of};
use crate::vector::{add_scaled, larger, largest};

const DEGREE: usize = 13;
/// Up to this norm, the approximant is exact for a matrix that is within rounding of the given one.
const MOST_NORM: f64 = 4.25;
/// This is the coefficient of the first term that the approximant gets wrong, which is of degree 27.
const FIRST_ERROR: f64 = 8.83e-36;

#[inline(never)]
fn times(a: &Matrix, b: &Matrix) -> Matrix {
    product(a.view(), b.view())
}

/// Gives the least s for which value / 2^s is under 1.
fn halvings(value: f64) -> i32 {
    exponent_of(value).max(0)
}

/// The powers of a matrix may be small only because their terms cancel, and then rounding needs further halvings.
fn halvings_for_rounding(a: &Matrix) -> i32 {
    let mut sizes = vec![1.0; a.rows];
    let mut exponent = 0;
    for _ in 0..=2 * DEGREE {
        sizes = a.sizes_times(&sizes);
        exponent -= bring_into(0..=0, &mut sizes);
    }
    let error = FIRST_ERROR / f64::EPSILON * largest(&sizes) / larger(f64::MIN_POSITIVE, a.one_norm());
    ((exponent_of(error) + exponent).max(0) as u32).div_ceil(2 * DEGREE as u32) as i32
}

/// Gives the approximant at a matrix that has been halved, and how often it was.
fn approximant(mut a: Matrix) -> Result<(Matrix, i32)> {
    // The sixth power must not overflow.
    let first = halvings(scaled(largest(&a.values), -130));
    scale(&mut a.values, -first);
    let square = times(&a, &a);
    let fourth = times(&square, &square);
    let sixth = times(&fourth, &square);
    // These can be far below the norm, and each halving that is not needed costs digits.
    let norm = larger(fourth.one_norm().sqrt().sqrt(), sixth.one_norm().cbrt().sqrt());
    let mut count = halvings(norm / MOST_NORM);
    scale(&mut a.values, -count);
    let further = halvings_for_rounding(&a);
    scale(&mut a.values, -further);
    count += further;
    let mut powers = [square, fourth, sixth];
    powers.iter_mut().zip([2, 4, 6]).for_each(|(power, degree)| scale(&mut power.values, -degree * count));

    let mut coefficients = [1.0; DEGREE + 1];
    for k in 0..DEGREE {
        coefficients[k + 1] = coefficients[k] * (DEGREE - k) as f64 / ((2 * DEGREE - k) * (k + 1)) as f64;
    }
    let add_powers = |mut sum: Matrix, first: usize| {
        let factors = coefficients[first..].iter().step_by(2);
        powers.iter().zip(factors).for_each(|(power, &factor)| add_scaled(&mut sum.values, factor, &power.values));
        sum
    };
    // This is the polynomial in A² that has every other coefficient.
    let n = a.rows;
    let half = |first: usize| {
        let mut sum = add_powers(times(&powers[2], &add_powers(Matrix::zeros(n, n), first + 8)), first + 2);
        (0..n).for_each(|at| sum[(at, at)] += coefficients[first]);
        sum
    };
    let odd = times(&a, &half(1));
    drop(a);
    let mut numerator = half(0);
    drop(powers);
    let mut denominator = numerator.clone();
    add_scaled(&mut numerator.values, 1.0, &odd.values);
    add_scaled(&mut denominator.values, -1.0, &odd.values);
    drop(odd);
    let result = solve(denominator, numerator);
    Ok((result.map_err(|it| if it == Failure::Overflow { it } else { Failure::NoConvergence })?, first + count))
}

pub fn expm(mut a: Matrix) -> Result<Matrix> {
    let n = a.rows;
    // A triangle's diagonal is known exactly at each squaring, which keeps the slow parts of a stiff system.
    let diagonal = if triangle_of(&a).is_some() { a.diagonal(0, 0) } else { Vec::new() };
    let exponent = bring_into(i32::MIN..=900, &mut a.values);
    let units = balance(&mut a, std::slice::from_ref(&(0..n)));
    let (mut result, count) = approximant(a)?;
    for left in (0..=count - exponent).rev() {
        diagonal.iter().enumerate().for_each(|(at, &value)| result[(at, at)] = libm::exp(scaled(value, -left)));
        if left > 0 {
            result = times(&result, &result).unless_overflowed()?;
        }
    }
    rescale(&mut result, &units, &negated(&units));
    result.unless_overflowed()
}
