//! Solves with a triangle of a square matrix.

use crate::matrix::{col_of, col_of_mut};
use crate::product::add_product;
use crate::sharing::{by_blocks, work_of};
use crate::vector::{add_scaled, dot};
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{ColMut, MatMut, MatRef};
use gemm::pair::{self, Pair, load, mul_add, splat};

/// A larger triangle is halved, which leaves most of its work to products.
const MOST_WHOLE: usize = 48;
/// This many right-hand sides are solved at once, in the registers.
const GROUP: usize = 12;
/// With fewer than this, a group would be mostly empty.
const LEAST_GROUPED: usize = 4;
/// Up to this size, filling a group takes longer than solving it.
const MOST_PLAIN: usize = 6;
/// Up to this size, a load of two values would mostly wait for the store of one of them.
const MOST_SCALAR: usize = 24;

#[derive(Clone, Copy)]
pub struct Triangle<'a> {
    matrix: MatRef<'a, f64>,
    is_upper: bool,
    /// Whether the diagonal is taken to be ones.
    is_unit: bool,
}

impl<'a> Triangle<'a> {
    pub fn upper(matrix: MatRef<'a, f64>) -> Self {
        Self { matrix, is_upper: true, is_unit: false }
    }

    pub fn lower(matrix: MatRef<'a, f64>) -> Self {
        Self { matrix, is_upper: false, is_unit: false }
    }

    pub fn unit_lower(matrix: MatRef<'a, f64>) -> Self {
        Self { matrix, is_upper: false, is_unit: true }
    }

    /// Overwrites right-hand sides with their solutions. Both matrices must be column-major.
    #[inline(never)]
    pub fn solve(self, b: MatMut<f64>, transposes: bool) {
        let work = work_of([b.nrows(), b.nrows() / 2, b.ncols()]);
        by_blocks(work, b, &|_, b| self.solve_by_halves(b, transposes));
    }

    fn solve_by_halves(self, mut b: MatMut<f64>, transposes: bool) {
        let n = b.nrows();
        if n <= MOST_WHOLE {
            if b.ncols() >= LEAST_GROUPED && n > MOST_PLAIN {
                return self.solve_in_groups(b, transposes);
            }
            return (0..b.ncols()).for_each(|col| self.substitute(col_of_mut(&mut b, col), transposes));
        }
        let half = (n / 2).next_multiple_of(GROUP);
        let (top, upper, lower, bottom) = self.matrix.get(..n, ..n).split_at(half, half);
        let corner = if self.is_upper { upper } else { lower };
        let (above, below) = b.split_at_row_mut(half);
        let mut halves = [(top, above), (bottom, below)];
        if self.is_upper != transposes {
            halves.reverse();
        }
        let [(first, mut solved), (second, mut rest)] = halves;
        Self { matrix: first, ..self }.solve_by_halves(solved.rb_mut(), transposes);
        add_product(rest.rb_mut(), -1.0, if transposes { corner.transpose() } else { corner }, solved.rb());
        Self { matrix: second, ..self }.solve_by_halves(rest, transposes);
    }

    /// Copies each group of columns as rows, so that the steps of a substitution are vectors.
    fn solve_in_groups(self, b: MatMut<f64>, transposes: bool) {
        let n = b.nrows();
        let (lower, mut b) = self.as_lower(b, transposes);
        let mut negated = Vec::with_capacity(n * n / 2);
        (0..n).for_each(|row| negated.extend(lower.row(row).iter().take(row).map(|value| -value)));
        let mut rows = vec![[0.0; GROUP]; n];
        for first in (0..b.ncols()).step_by(GROUP) {
            let width = GROUP.min(b.ncols() - first);
            let mut group = b.rb_mut().subcols_mut(first, width);
            for (lane, column) in group.rb().col_iter().enumerate().take(GROUP) {
                // SAFETY: the column has a value for each row.
                rows.iter_mut().enumerate().for_each(|(at, row)| row[lane] = unsafe { *column.get_unchecked(at) });
            }
            for step in 0..n {
                let (solved, later) = rows.split_at_mut(step);
                add_rows(&mut later[0], &negated[step * step.saturating_sub(1) / 2..], solved);
                if !self.is_unit {
                    // A reciprocal would be quicker, but dividing keeps small whole numbers exact.
                    let pivot = lower[(step, step)];
                    later[0].iter_mut().for_each(|value| *value /= pivot);
                }
            }
            for (lane, mut column) in group.rb_mut().col_iter_mut().enumerate().take(GROUP) {
                // SAFETY: as above.
                rows.iter()
                    .enumerate()
                    .for_each(|(at, row)| unsafe { *column.rb_mut().get_mut_unchecked(at) = row[lane] });
            }
        }
    }

    /// Solves for one right-hand side.
    pub fn substitute(self, x: &mut [f64], transposes: bool) {
        let n = x.len();
        if n <= MOST_SCALAR {
            return self.substitute_by_rows(x, transposes);
        }
        for step in 0..n {
            let at = if self.is_upper == transposes { step } else { n - 1 - step };
            let column = col_of(self.matrix, at);
            let others = if self.is_upper { 0..at } else { at + 1..n };
            let known = if transposes { dot(&column[others.clone()], &x[others.clone()]) } else { 0.0 };
            let solved = (x[at] - known) / if self.is_unit { 1.0 } else { column[at] };
            x[at] = solved;
            if !transposes {
                add_scaled(&mut x[others.clone()], -solved, &column[others]);
            }
        }
    }

    fn substitute_by_rows(self, x: &mut [f64], transposes: bool) {
        let (lower, mut x) = self.as_lower(ColMut::from_slice_mut(x).as_mat_mut(), transposes);
        for row in 0..x.nrows() {
            // SAFETY: the triangle has as many rows and columns as x has rows.
            unsafe {
                let term = |col| lower.get_unchecked(row, col) * x.rb().get_unchecked(col, 0);
                let rest = (0..row).map(term).fold(*x.rb().get_unchecked(row, 0), |rest, term| rest - term);
                *x.rb_mut().get_mut_unchecked(row, 0) =
                    if self.is_unit { rest } else { rest / lower.get_unchecked(row, row) };
            }
        }
    }

    /// An upper triangle is a lower one if it and its right-hand sides are read backwards.
    #[inline(always)]
    fn as_lower<'b>(self, b: MatMut<'b, f64>, transposes: bool) -> (MatRef<'a, f64>, MatMut<'b, f64>) {
        let square = self.matrix.get(..b.nrows(), ..b.nrows());
        let matrix = if transposes { square.transpose() } else { square };
        if self.is_upper == transposes { (matrix, b) } else { (matrix.reverse_rows_and_cols(), b.reverse_rows_mut()) }
    }
}

#[inline(always)]
fn add_rows(target: &mut [f64; GROUP], factors: &[f64], rows: &[[f64; GROUP]]) {
    let pairs = |row: &[f64; GROUP]| -> [Pair; GROUP / 2] { std::array::from_fn(|at| load(&row.as_chunks().0[at])) };
    let mut sums = pairs(target);
    for (&factor, row) in factors.iter().zip(rows) {
        sums.iter_mut().zip(pairs(row)).for_each(|(sum, value)| *sum = mul_add(splat(factor), value, *sum));
    }
    target.copy_from_slice(sums.map(pair::values).as_flattened());
}
