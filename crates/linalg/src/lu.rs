//! LU with partial pivoting.

use crate::elimination::eliminate;
use crate::failure::Result;
use crate::matrix::{Matrix, inverse_of};
use crate::scaling::{WIDE, bring_into, unscaled};
use crate::sharing::{blocks, work_of};
use crate::triangle::Triangle;
use crate::vector::{add_scaled, add_scaled_sizes, picked};
use tilemul_team::for_each;

/// Up to this size, plain loops are faster than blocks.
const MOST_PLAIN: usize = 12;
/// The first of so many blocks of L's inverse is an eighth of its work, so that eight threads end together.
const INVERSE_BLOCKS: usize = 24;
const LEAST_INVERSE_BLOCK: usize = 48;
const MOST_INVERSE_BLOCK: usize = 192;
/// A favoured entry counts as this many times its size.
const FAVOUR: f64 = 8.0;

pub(crate) struct Lu {
    /// L is below the diagonal, with its ones left out, and U is the rest.
    pub factors: Matrix,
    pub permutation: Vec<usize>,
    pub swaps: usize,
}

impl Lu {
    /// A column with no pivot is passed over, and leaves a zero on the diagonal.
    pub fn of(mut factors: Matrix) -> Self {
        if factors.rows.max(factors.cols) <= MOST_PLAIN {
            return Self::favouring(factors, &[]);
        }
        let pivots = eliminate(factors.view_mut());
        let mut permutation: Vec<usize> = (0..factors.rows).collect();
        pivots.iter().enumerate().for_each(|(step, &row)| permutation.swap(step, row));
        let swaps = pivots.iter().enumerate().filter(|&(step, &row)| step != row).count();
        Self { factors, permutation, swaps }
    }

    /// `favourites` has a column for each row of A, or is empty. That entry is the pivot unless it is far from the largest.
    pub fn favouring(mut factors: Matrix, favourites: &[Option<usize>]) -> Self {
        let (m, n) = (factors.rows, factors.cols);
        let mut permutation: Vec<usize> = (0..m).collect();
        let mut swaps = 0;
        for step in 0..m.min(n) {
            let column = factors.col(step);
            let is_favoured = |row: usize| favourites.get(permutation[row]) == Some(&Some(step));
            let merit = |row: usize| column[row].abs() * if is_favoured(row) { FAVOUR } else { 1.0 };
            let better = |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
            let (best, _) = (step + 1..m).map(|row| (row, merit(row))).fold((step, merit(step)), better);
            let pivot = column[best];
            if pivot == 0.0 {
                continue;
            }
            permutation.swap(step, best);
            swaps += usize::from(best != step);
            factors.values.chunks_exact_mut(m).for_each(|column| column.swap(step, best));
            factors.col_mut(step)[step + 1..].iter_mut().for_each(|value| *value /= pivot);
            for col in step + 1..n {
                let [multipliers, column] = factors.two_cols_mut(step, col);
                let top = column[step];
                if top != 0.0 {
                    add_scaled(&mut column[step + 1..], -top, &multipliers[step + 1..]);
                }
            }
        }
        Self { factors, permutation, swaps }
    }

    #[inline(never)]
    pub fn solve(&self, b: &Matrix, transposes: bool) -> Matrix {
        let lower = Triangle::unit_lower(self.factors.view());
        let upper = Triangle::upper(self.factors.view());
        if transposes {
            let mut x = b.clone();
            upper.solve(x.view_mut(), true);
            lower.solve(x.view_mut(), true);
            return x.pick_rows(&inverse_of(&self.permutation));
        }
        let mut x = b.pick_rows(&self.permutation);
        lower.solve(x.view_mut(), false);
        upper.solve(x.view_mut(), false);
        x
    }

    pub fn inverse(&self) -> Matrix {
        let n = self.factors.rows;
        let mut x = Matrix::identity(n, n);
        // The inverse of L is a triangle too, so each block of its columns needs only the rows from its diagonal on.
        let width = (n / INVERSE_BLOCKS).clamp(LEAST_INVERSE_BLOCK, MOST_INVERSE_BLOCK);
        let ends = (0..n).step_by(width).map(|first| n.min(first + width));
        for_each(work_of([n, n, n / 6]), blocks(x.view_mut(), ends), &|(first, block)| {
            Triangle::unit_lower(self.factors.view().get(first.., first..)).solve(block.get_mut(first.., ..), false);
        });
        Triangle::upper(self.factors.view()).solve(x.view_mut(), false);
        x.pick_cols(&inverse_of(&self.permutation))
    }

    /// Gives |L| |U| x, with its rows in the order of A's. Times eps, that bounds what rounding has done to A x.
    pub fn sizes_times(&self, x: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; x.len()];
        for (col, column) in self.factors.columns().enumerate() {
            add_scaled_sizes(&mut sums, x[col], &column[..=col]);
        }
        for col in (0..x.len()).rev() {
            let factor = sums[col];
            add_scaled_sizes(&mut sums[col + 1..], factor, &self.factors.col(col)[col + 1..]);
        }
        picked(&sums, &inverse_of(&self.permutation))
    }
}

pub struct Decomposition {
    pub l: Matrix,
    pub u: Matrix,
    /// Row i of L U is row `permutation[i]` of A.
    pub permutation: Vec<usize>,
}

pub fn lu(mut a: Matrix) -> Result<Decomposition> {
    let size = a.rows.min(a.cols);
    let exponent = bring_into(WIDE, &mut a.values);
    let Lu { factors, permutation, .. } = Lu::of(a);
    let mut l = factors.resized(factors.rows, size);
    l.clear_above_diagonal();
    (0..size).for_each(|at| l[(at, at)] = 1.0);
    let mut u = factors.resized(size, factors.cols);
    u.clear_below_diagonal();
    Ok(Decomposition { l: l.unless_overflowed()?, u: unscaled(u, exponent)?, permutation })
}
