//! A regular matrix with its factors, which serve any number of solves.

use super::determinant::Determinant;
use super::general::General;
use super::refinement::{Refined, refine};
use super::{check_condition, outside_triangle, triangle_of};
use crate::condition::condition;
use crate::failure::{Failure, Result};
use crate::lu::Lu;
use crate::matrix::Matrix;
use crate::scaling::{Scaling, WIDE, negated, rescale};
use crate::symmetry::{Precision, average, is_symmetric, is_symmetric_but_for_rounding, symmetrise};
use crate::triangle::Triangle;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    General,
    Matched,
    Definite,
    Lower,
    Upper,
}

const KINDS: [Kind; 5] = [Kind::General, Kind::Matched, Kind::Definite, Kind::Lower, Kind::Upper];

pub struct Factors {
    kind: Kind,
    /// For a definite matrix its LU holds the Cholesky factor, and for a triangle nothing.
    system: General,
}

/// `solve_scaled` solves with the matrix after `scaling`.
fn in_units(scaling: &Scaling, mut b: Matrix, solve_scaled: &dyn Fn(Matrix) -> Refined) -> Refined {
    let of_b = Scaling::of_columns(&b, scaling.rows.clone(), WIDE);
    of_b.apply(&mut b);
    let mut solved = solve_scaled(b);
    rescale(&mut solved.x, &scaling.cols, &negated(&of_b.cols));
    solved
}

fn solve_by_cholesky(factor: &Matrix, b: &Matrix) -> Matrix {
    let mut x = b.clone();
    Triangle::upper(factor.view()).solve(x.view_mut(), true);
    Triangle::upper(factor.view()).solve(x.view_mut(), false);
    x
}

impl Factors {
    fn new(kind: Kind, a: Matrix, scaling: Scaling, factors: Matrix) -> Self {
        Self { kind, system: General::known(a, scaling, Lu { factors, permutation: Vec::new(), swaps: 0 }, false) }
    }

    pub fn general(a: Matrix) -> Result<Self> {
        if let Some(is_upper) = triangle_of(&a) {
            return Self::triangular(a, is_upper);
        }
        let system = General::of(a);
        system.check()?;
        Ok(Self { kind: if system.is_matched { Kind::Matched } else { Kind::General }, system })
    }

    pub fn positive_definite(mut a: Matrix, precision: Precision) -> Result<Self> {
        symmetrise(&mut a, precision, true)?;
        let scaling = Scaling::of_diagonal(&a);
        scaling.apply(&mut a);
        let mut factor = a.clone();
        crate::cholesky::factor(&mut factor)?;
        check_condition(condition(&a, &|b, _| solve_by_cholesky(&factor, b)))?;
        Ok(Self::new(Kind::Definite, a, scaling, factor))
    }

    /// In the right units any triangle with no zero on its diagonal is near the identity, and substitution is as accurate
    /// in all units. So it needs neither an estimate nor refinement.
    pub fn triangular(mut a: Matrix, is_upper: bool) -> Result<Self> {
        if let Some(entry) = outside_triangle(&a, is_upper) {
            return Err(Failure::NotTriangular(entry));
        }
        if a.diagonal(0, 0).contains(&0.0) {
            return Err(Failure::Singular { condition: f64::INFINITY });
        }
        let scaling = Scaling::equilibrating(&a);
        scaling.apply(&mut a);
        Ok(Self::new(if is_upper { Kind::Upper } else { Kind::Lower }, a, scaling, Matrix::default()))
    }

    pub fn solve(&self, b: Matrix) -> Result<Matrix> {
        let General { a, scaling, lu, .. } = &self.system;
        let by_cholesky = |b: &Matrix, _| solve_by_cholesky(&lu.factors, b);
        let solved = match self.kind {
            Kind::General | Kind::Matched => {
                self.system.best(&|it| in_units(&it.scaling, b.clone(), &|b| it.refine(&b, it.lu.solve(&b, false))))
            }
            Kind::Definite => in_units(scaling, b, &|b| refine(a, &b, by_cholesky(&b, false), &by_cholesky)),
            Kind::Lower | Kind::Upper => in_units(scaling, b, &|mut x| {
                let triangle = if self.kind == Kind::Upper { Triangle::upper } else { Triangle::lower };
                triangle(a.view()).solve(x.view_mut(), false);
                Refined { x, error: 0.0 }
            }),
        };
        solved.x.unless_overflowed()
    }

    pub fn inverse(&self) -> Result<Matrix> {
        let General { a, scaling, .. } = &self.system;
        let identity = || Matrix::identity(a.rows, a.rows);
        if !matches!(self.kind, Kind::General | Kind::Matched) {
            let mut x = self.solve(identity())?;
            if self.kind == Kind::Definite {
                average(&mut x);
            }
            return Ok(x);
        }
        let mut given = a.clone();
        rescale(&mut given, &negated(&scaling.rows), &negated(&scaling.cols));
        let is_exactly_symmetric = is_symmetric(&given);
        let is_nearly_symmetric = is_symmetric_but_for_rounding(&given);
        drop(given);
        let solved = self.system.best(&|general| {
            let mut solved = general.refine(&identity(), general.lu.inverse());
            rescale(&mut solved.x, &general.scaling.cols, &general.scaling.rows);
            solved
        });
        let mut x = solved.x.unless_overflowed()?;
        // An inverse that has not magnified the matrix's rounding is left alone, since that may be no rounding in other
        // units.
        if is_exactly_symmetric || (is_nearly_symmetric && !is_symmetric_but_for_rounding(&x)) {
            average(&mut x);
        }
        Ok(x)
    }

    pub fn determinant(&self) -> Result<Determinant> {
        let General { a, scaling, lu, .. } = &self.system;
        let pivots = if matches!(self.kind, Kind::Lower | Kind::Upper) { a } else { &lu.factors }.diagonal(0, 0);
        Determinant::of_pivots(&pivots.repeat(1 + usize::from(self.kind == Kind::Definite)), lu.swaps, Some(scaling))
    }

    /// Gives the scaled matrix, its factors, and a list of 3 n + 2 whole numbers. The first two have n² values each.
    pub fn into_lists(self) -> [Vec<f64>; 3] {
        let General { a, scaling, mut lu, .. } = self.system;
        let mut numbers = vec![f64::from(self.kind as u8), lu.swaps as f64];
        numbers.extend(scaling.rows.iter().chain(&scaling.cols).map(|&exponent| f64::from(exponent)));
        numbers.extend(lu.permutation.iter().map(|&row| row as f64));
        numbers.resize(3 * a.rows + 2, 0.0);
        lu.factors.values.resize(a.values.len(), 0.0);
        [a.values, lu.factors.values, numbers]
    }

    pub fn from_lists([a, factors, numbers]: [Vec<f64>; 3]) -> Self {
        let n = numbers.len() / 3;
        let kind = KINDS[numbers[0] as usize];
        let exponents = |list: usize| numbers[2 + list * n..][..n].iter().map(|&it| it as i32).collect();
        let permutation = numbers[2 + 2 * n..].iter().map(|&row| row as usize).collect();
        let square = |values| Matrix { values, rows: n, cols: n };
        let lu = Lu { factors: square(factors), permutation, swaps: numbers[1] as usize };
        let scaling = Scaling { rows: exponents(0), cols: exponents(1) };
        Self { kind, system: General::known(square(a), scaling, lu, kind == Kind::Matched) }
    }
}
