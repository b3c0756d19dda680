//! The LU of a square matrix, in units that suit it.

use super::check_condition;
use super::refinement::{Refined, refine};
use crate::condition::{condition, condition_bound, condition_in_best_units};
use crate::failure::Result;
use crate::lu::Lu;
use crate::matching::{Matching, by_matching};
use crate::matrix::Matrix;
use crate::scaling::{SAME_UNITS, Scaling, spread};

/// A larger condition number may be the fault of the units, and then it has cost digits for nothing.
const MOST_TRUSTED: f64 = 1e6;
/// Up to this size a quick bound on the condition number mostly spares its estimate.
const MOST_BOUNDED: usize = 10;
/// Favouring pivots takes elimination a column at a time. Up to this size that is little slower than blocks.
const MOST_CHEAP: usize = 128;
/// A solution whose equations do not hold to this has suffered from its pivots.
const MOST_ERROR: f64 = 1e-13;

pub struct General {
    pub a: Matrix,
    pub scaling: Scaling,
    pub lu: Lu,
    condition: f64,
    pub is_matched: bool,
}

impl General {
    fn new(a: Matrix, scaling: Scaling, lu: Lu, is_matched: bool) -> Self {
        let bound = (a.rows <= MOST_BOUNDED).then(|| condition_bound(&a, &lu)).filter(|&bound| bound <= MOST_TRUSTED);
        let condition = bound.unwrap_or_else(|| condition(&a, &|b, transposes| lu.solve(b, transposes)));
        Self { a, scaling, lu, condition, is_matched }
    }

    /// Takes a matrix whose condition has been judged already.
    pub fn known(a: Matrix, scaling: Scaling, lu: Lu, is_matched: bool) -> Self {
        Self { a, scaling, lu, condition: 1.0, is_matched }
    }

    pub fn of(mut a: Matrix) -> Self {
        let scaling = Scaling::equilibrating(&a);
        scaling.apply(&mut a);
        let lu = Lu::of(a.clone());
        let quick = Self::new(a, scaling, lu, false);
        // Pivots depend on the scales of the rows alone.
        let is_mixed = |scaling: &Scaling| spread(scaling.rows.iter().copied()) > SAME_UNITS;
        if quick.condition <= MOST_TRUSTED && !is_mixed(&quick.scaling) {
            return quick;
        }
        let matching = by_matching(&quick.a);
        let is_cheap = quick.a.rows <= MOST_CHEAP && is_mixed(&quick.scaling);
        if is_cheap || is_mixed(&matching.scaling) {
            drop(quick.lu);
            Self::matched(quick.a, quick.scaling, matching)
        } else {
            quick
        }
    }

    /// Factors the matrix again with the matched entries as pivots, which are the same in all units.
    fn matched(mut a: Matrix, mut scaling: Scaling, matching: Matching) -> Self {
        matching.scaling.apply(&mut a);
        scaling.compose(&matching.scaling);
        let lu = Lu::favouring(a.clone(), &matching.owners);
        Self::new(a, scaling, lu, true)
    }

    /// Fails unless there are units in which the condition number is under 1 / eps.
    pub fn check(&self) -> Result {
        check_condition(self.condition)
            .or_else(|_| check_condition(self.condition.min(condition_in_best_units(&self.lu))))
    }

    pub fn refine(&self, b: &Matrix, x: Matrix) -> Refined {
        refine(&self.a, b, x, &|b, transposes| self.lu.solve(b, transposes))
    }

    /// Gives what `solve` does with the best factors of a regular matrix.
    pub fn best(&self, solve: &dyn Fn(&Self) -> Refined) -> Refined {
        let first = solve(self);
        if first.error <= MOST_ERROR || self.is_matched {
            return first;
        }
        let second = solve(&Self::matched(self.a.clone(), self.scaling.clone(), by_matching(&self.a)));
        if second.error < first.error { second } else { first }
    }
}
