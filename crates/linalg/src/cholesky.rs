//! The Cholesky factor, as the upper triangle U with Uᵀ U = A.

use crate::failure::{Failure, Result};
use crate::matrix::{Matrix, col_of_mut};
use crate::product::add_product;
use crate::scaling::{WIDE, bring_into, unscaled};
use crate::sharing::{LEAST_COLS, blocks, work_of};
use crate::symmetry::{Precision, symmetrise};
use crate::triangle::Triangle;
use crate::vector::dot;
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};
use tilemul_team::for_each;

/// Up to this size, plain loops are faster than blocks.
const MOST_PLAIN: usize = 24;
/// A triangle is updated in about this many strips, which skips most of what lies below it.
const STRIPS: usize = 16;
const LEAST_STRIP: usize = 2 * LEAST_COLS;
const MOST_STRIP: usize = 192;

/// Takes bᵀ b off the upper triangle of c, and leaves rubbish just below it.
fn subtract_gram(c: MatMut<f64>, b: MatRef<f64>) {
    let n = c.ncols();
    let width = (n / STRIPS).clamp(LEAST_STRIP, MOST_STRIP).next_multiple_of(6);
    let strips: Vec<_> = blocks(c, (0..n).step_by(width).map(|first| n.min(first + width))).collect();
    // The longest strips go first, so that the threads end together.
    for_each(work_of([n, n / 2, b.nrows()]), strips.into_iter().rev(), &|(first, strip)| {
        let end = first + strip.ncols();
        add_product(strip.get_mut(..end, ..), -1.0, b.get(.., ..end).transpose(), b.get(.., first..end));
    });
}

/// `first` is the block's place in the whole matrix.
fn factor_block(mut a: MatMut<f64>, first: usize) -> Result {
    let n = a.ncols();
    if n > MOST_PLAIN {
        let half = (n / 2).next_multiple_of(12);
        let (mut top, mut beside, _, mut bottom) = a.split_at_mut(half, half);
        factor_block(top.rb_mut(), first)?;
        Triangle::upper(top.rb()).solve(beside.rb_mut(), true);
        subtract_gram(bottom.rb_mut(), beside.rb());
        return factor_block(bottom, first + half);
    }
    for col in 0..n {
        let (done, mut rest) = a.rb_mut().split_at_col_mut(col);
        let (above, below) = col_of_mut(&mut rest, 0).split_at_mut(col);
        Triangle::upper(done.rb()).substitute(above, true);
        let square = below[0] - dot(above, above);
        if square <= 0.0 || square.is_nan() {
            return Err(Failure::NotPositiveDefinite { row: first + col });
        }
        below[0] = square.sqrt();
    }
    Ok(())
}

/// Overwrites a symmetric matrix with its factor.
pub(crate) fn factor(a: &mut Matrix) -> Result {
    factor_block(a.view_mut(), 0)?;
    a.clear_below_diagonal();
    Ok(())
}

pub fn cholesky(mut a: Matrix, precision: Precision) -> Result<Matrix> {
    symmetrise(&mut a, precision, true)?;
    let exponent = bring_into(WIDE, &mut a.values);
    factor(&mut a)?;
    unscaled(a, exponent / 2)
}
