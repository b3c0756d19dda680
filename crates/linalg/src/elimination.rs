//! Gaussian elimination in panels. While one thread factors the next panel, the others bring the rest up to date.

use crate::matrix::col_of_mut;
use crate::product::{add_image, add_product};
use crate::sharing::{LEAST_COLS, blocks, by_blocks, pass, work_of};
use crate::triangle::Triangle;
use crate::vector::place_of_largest;
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};
use tilemul_team::{cuts, for_each, threads};

/// With this many panels, factoring one takes no longer than an eighth of the update beside it.
const PANELS: usize = 24;
/// Up to this width, a panel is factored a column at a time.
const MOST_PLAIN: usize = 12;
/// A narrower matrix is one panel.
const LEAST_PANELLED: usize = 128;
const LEAST_WIDTH: usize = 24;
const MOST_WIDTH: usize = 192;

/// `pivots` has the row that each row from `first` on changes places with.
fn swap_rows(mut b: MatMut<f64>, first: usize, pivots: &[usize]) {
    for col in 0..b.ncols() {
        let column = col_of_mut(&mut b, col);
        pivots.iter().zip(first..).for_each(|(&row, step)| column.swap(step, row));
    }
}

/// Takes the steps of a factored panel on later columns.
fn update(panel: MatRef<f64>, pivots: &[usize], mut b: MatMut<f64>) {
    swap_rows(b.rb_mut(), 0, pivots);
    let (lower, multipliers) = panel.split_at_row(pivots.len());
    let (mut top, bottom) = b.split_at_row_mut(pivots.len());
    Triangle::unit_lower(lower).solve(top.rb_mut(), false);
    add_product(bottom, -1.0, multipliers, top.rb());
}

/// Each column takes all the earlier steps at once, so it is written only once.
fn factor_by_columns(mut a: MatMut<f64>, pivots: &mut [usize]) {
    for step in 0..pivots.len() {
        let (mut done, mut rest) = a.rb_mut().split_at_col_mut(step);
        let column = col_of_mut(&mut rest, 0);
        pivots[..step].iter().enumerate().for_each(|(earlier, &row)| column.swap(earlier, row));
        let (above, below) = column.split_at_mut(step);
        Triangle::unit_lower(done.rb()).substitute(above, false);
        add_image(below, -1.0, done.rb().get(step.., ..), above);
        let best = place_of_largest(below);
        below.swap(0, best);
        let pivot = below[0];
        if pivot != 0.0 {
            below[1..].iter_mut().for_each(|value| *value /= pivot);
        }
        pivots[step] = step + best;
        (0..step).for_each(|col| col_of_mut(&mut done, col).swap(step, step + best));
    }
}

/// The panel has a column for each pivot, and no fewer rows.
fn factor_panel(a: MatMut<f64>, pivots: &mut [usize]) {
    if pivots.len() <= MOST_PLAIN {
        return factor_by_columns(a, pivots);
    }
    let half = (pivots.len() / 2).next_multiple_of(MOST_PLAIN / 2);
    let (earlier, later) = pivots.split_at_mut(half);
    let (mut left, mut right) = a.split_at_col_mut(half);
    factor_panel(left.rb_mut(), earlier);
    update(left.rb(), earlier, right.rb_mut());
    factor_panel(right.get_mut(half.., ..), later);
    later.iter_mut().for_each(|row| *row += half);
    swap_rows(left, half, later);
}

/// Overwrites a column-major matrix with its L and U. Gives the row that each step took as its pivot.
pub fn eliminate(mut a: MatMut<f64>) -> Vec<usize> {
    let size = a.nrows().min(a.ncols());
    let width = (size / PANELS).clamp(LEAST_WIDTH, MOST_WIDTH).next_multiple_of(MOST_PLAIN);
    let mut pivots = vec![0; size];
    if a.ncols() == size && size < LEAST_PANELLED {
        factor_panel(a, &mut pivots);
        return pivots;
    }
    factor_panel(a.rb_mut().get_mut(.., ..width.min(size)), &mut pivots[..width.min(size)]);
    for first in (0..size).step_by(width) {
        let done = width.min(size - first);
        let next = width.min(size - first - done);
        let (own, later) = pivots[first..].split_at_mut(done);
        let (panel, rest) = a.rb_mut().get_mut(first.., first..).split_at_col_mut(done);
        let work = work_of([rest.nrows(), rest.ncols(), done]);
        let helpers = (threads(work) - 1).max(1);
        let others = rest.ncols() - next;
        let ends = if threads(work) > 1 { cuts(others, helpers, LEAST_COLS) } else { vec![others] };
        let ends = std::iter::once(0).chain(ends).map(|end| next + end);
        let mut later = Some(&mut later[..next]);
        for_each(work, blocks(rest, ends).map(|(_, block)| (block, later.take())), &|(mut block, later)| {
            update(panel.rb(), own, block.rb_mut());
            later.into_iter().for_each(|later| factor_panel(block.rb_mut().get_mut(done.., ..), later));
        });
        own.iter_mut().for_each(|row| *row += first);
    }
    // A finished column takes all the later swaps in one visit.
    by_blocks(pass(size * size), a.get_mut(.., ..size), &|left, mut block| {
        for col in 0..block.ncols() {
            let first = size.min((left + col + 1).next_multiple_of(width));
            swap_rows(block.rb_mut().subcols_mut(col, 1), first, &pivots[first..]);
        }
    });
    pivots
}
