//! Square systems, inverses and determinants. As in LAPACK's expert drivers, a matrix is equilibrated, factored and
//! judged, and its solutions are refined.

mod general;
pub(crate) mod refinement;

use crate::condition::condition;
use crate::failure::{Entry, Failure, Result};
use crate::lu::Lu;
use crate::matrix::Matrix;
use crate::scaling::{Scaling, WIDE, negated, rescale, scaled};
use crate::symmetry::{Precision, average, is_symmetric, is_symmetric_but_for_rounding, symmetrise};
use crate::triangle::Triangle;
use general::General;
use refinement::{Refined, refine};

/// Gives an entry that keeps a matrix from being a triangle.
fn outside_triangle(a: &Matrix, is_upper: bool) -> Option<Entry> {
    (0..a.cols).find_map(|col| {
        let mut outside = if is_upper { col + 1..a.rows } else { 0..col };
        outside.find(|&row| a[(row, col)] != 0.0).map(|row| a.entry(row, col))
    })
}

/// Says of a triangle whether it is an upper one.
fn triangle_of(a: &Matrix) -> Option<bool> {
    [true, false].into_iter().find(|&is_upper| outside_triangle(a, is_upper).is_none())
}

fn check_condition(condition: f64) -> Result {
    if condition * f64::EPSILON <= 1.0 { Ok(()) } else { Err(Failure::Singular { condition }) }
}

/// `solve_scaled` solves with the matrix after `scaling`.
fn in_units(scaling: &Scaling, mut b: Matrix, solve_scaled: &dyn Fn(Matrix) -> Refined) -> Refined {
    let of_b = Scaling::of_columns(&b, scaling.rows.clone(), WIDE);
    of_b.apply(&mut b);
    let mut solved = solve_scaled(b);
    rescale(&mut solved.x, &scaling.cols, &negated(&of_b.cols));
    solved
}

pub fn solve(a: Matrix, b: Matrix) -> Result<Matrix> {
    if let Some(is_upper) = triangle_of(&a) {
        return solve_triangular(a, b, is_upper);
    }
    General::solve(a, &|it| in_units(&it.scaling, b.clone(), &|b| it.refine(&b, it.lu.solve(&b, false))))
}

pub fn solve_positive_definite(mut a: Matrix, b: Matrix, precision: Precision) -> Result<Matrix> {
    symmetrise(&mut a, precision, true)?;
    let scaling = Scaling::of_diagonal(&a);
    scaling.apply(&mut a);
    let mut factor = a.clone();
    crate::cholesky::factor(&mut factor)?;
    let solver = |b: &Matrix, _| {
        let mut x = b.clone();
        Triangle::lower(factor.view()).solve(x.view_mut(), false);
        Triangle::lower(factor.view()).solve(x.view_mut(), true);
        x
    };
    check_condition(condition(&a, &solver))?;
    in_units(&scaling, b, &|b| refine(&a, &b, solver(&b, false), &solver)).x.unless_overflowed()
}

/// In the right units any triangle with no zero on its diagonal is near the identity, and substitution is as accurate in
/// all units. So it needs neither an estimate nor refinement.
pub fn solve_triangular(mut a: Matrix, b: Matrix, is_upper: bool) -> Result<Matrix> {
    if let Some(entry) = outside_triangle(&a, is_upper) {
        return Err(Failure::NotTriangular(entry));
    }
    if a.diagonal(0, 0).contains(&0.0) {
        return Err(Failure::Singular { condition: f64::INFINITY });
    }
    let scaling = Scaling::equilibrating(&a);
    scaling.apply(&mut a);
    let triangle = if is_upper { Triangle::upper(a.view()) } else { Triangle::lower(a.view()) };
    let substitute = |mut x: Matrix| {
        triangle.solve(x.view_mut(), false);
        Refined { x, error: 0.0 }
    };
    in_units(&scaling, b, &substitute).x.unless_overflowed()
}

pub fn inverse(a: Matrix) -> Result<Matrix> {
    let n = a.rows;
    if let Some(is_upper) = triangle_of(&a) {
        return solve_triangular(a, Matrix::identity(n, n), is_upper);
    }
    let is_exactly_symmetric = is_symmetric(&a);
    let is_nearly_symmetric = is_symmetric_but_for_rounding(&a);
    let mut x = General::solve(a, &|general| {
        let mut solved = general.refine(&Matrix::identity(n, n), general.lu.inverse());
        rescale(&mut solved.x, &general.scaling.cols, &general.scaling.rows);
        solved
    })?;
    // An inverse that has not magnified the matrix's rounding is left alone, since that may be no rounding in other units.
    if is_exactly_symmetric || (is_nearly_symmetric && !is_symmetric_but_for_rounding(&x)) {
        average(&mut x);
    }
    Ok(x)
}

/// A fraction and the power of two that it is multiplied by, so that no partial product leaves the range.
#[derive(Clone, Copy, Debug)]
pub struct Determinant {
    fraction: f64,
    exponent: i32,
}

impl Determinant {
    pub fn of(a: Matrix) -> Result<Self> {
        if triangle_of(&a).is_some() {
            return Self::of_pivots(&a, 0, 0);
        }
        let General { a, scaling, mut lu, .. } = General::of(a);
        // After a subnormal pivot, faer's factors are NaN.
        if lu.factors.diagonal(0, 0).into_iter().find(|pivot| !pivot.is_normal()).is_some_and(|pivot| pivot != 0.0) {
            lu = Lu::by_elimination(a);
        }
        Self::of_pivots(&lu.factors, lu.swaps, -scaling.rows.iter().chain(&scaling.cols).sum::<i32>())
    }

    fn of_pivots(factors: &Matrix, swaps: usize, mut exponent: i32) -> Result<Self> {
        let mut fraction = if swaps.is_multiple_of(2) { 1.0 } else { -1.0 };
        for pivot in factors.diagonal(0, 0) {
            if pivot == 0.0 {
                return Ok(Self { fraction: 0.0, exponent: 0 });
            }
            let (pivot, pivot_exponent) = libm::frexp(pivot);
            let (product, product_exponent) = libm::frexp(fraction * pivot);
            fraction = product;
            exponent += pivot_exponent + product_exponent;
        }
        if fraction.is_finite() { Ok(Self { fraction, exponent }) } else { Err(Failure::Overflow) }
    }

    pub fn value(self) -> Result<f64> {
        Some(scaled(self.fraction, self.exponent)).filter(|value| value.is_finite()).ok_or(Failure::Overflow)
    }

    pub fn sign(self) -> f64 {
        if self.fraction == 0.0 { 0.0 } else { self.fraction.signum() }
    }

    /// Where the determinant is in range its own logarithm is taken, which keeps the digits of one near 1.
    pub fn log(self) -> f64 {
        let within = self.exponent.clamp(-1000, 1000);
        scaled(self.fraction.abs(), within).ln() + f64::from(self.exponent - within) * std::f64::consts::LN_2
    }
}
