//! Reductions to band form by reflections. Each step takes the last one's update off the matrix in the same pass that
//! multiplies it by its own vector, so it reads the matrix once.

mod bidiagonal;
mod tridiagonal;

use crate::matrix::Matrix;
use crate::sharing::PARTS;
use crate::vector::add_scaled;
pub use bidiagonal::{Bidiagonalised, bidiagonalise};
use faer::prelude::IntoConst;
use tilemul_team::for_each;
pub use tridiagonal::{Tridiagonalised, tridiagonalise};

/// With less work in a step, adding up its parts would cost a thread that is alone too much.
const LEAST_PARTED_WORK: u64 = 1 << 17;

/// Takes the number of a column, that column with the next, and the sums to add to. It gives two numbers for each column.
type Visit<'a> = &'a (dyn Fn(usize, [&mut [f64]; 2], &mut [f64]) -> [Numbers; 2] + Sync);
type Numbers = [f64; 2];

#[derive(Default)]
#[repr(align(128))]
struct Part {
    sums: Vec<f64>,
    numbers: Vec<[Numbers; 2]>,
}

/// A pass over the columns that are left, in pairs that end at the last column. They are dealt out in turn, so that a
/// thread has the same columns from step to step.
#[derive(Default)]
struct Sweep {
    parts: [Part; PARTS],
}

/// Gives the first column of a sweep over those past `step`. It includes that one if it needs it to make up a pair.
fn first_after(step: usize, cols: usize) -> usize {
    step + (cols - step) % 2
}

impl Sweep {
    /// Visits the columns from `first` on, and writes their `numbers`. Gives the sums, which count from row `top` on.
    fn run(
        &mut self,
        a: &mut Matrix,
        [top, first]: [usize; 2],
        work: u64,
        numbers: &mut [Numbers],
        visit: Visit,
    ) -> &[f64] {
        let (rows, cols) = (a.rows, a.cols);
        let count = if work < LEAST_PARTED_WORK { 1 } else { PARTS };
        let dealt = |part: usize| (first..cols).step_by(2).rev().skip(part).step_by(count);
        let whole = a.view_mut().into_const();
        for_each(work, self.parts[..count].iter_mut().enumerate(), &|(index, Part { sums, numbers })| {
            sums.resize(rows, 0.0);
            sums[top..].fill(0.0);
            numbers.clear();
            for col in dealt(index) {
                // SAFETY: the matrix is borrowed for writing, and each pair of columns is dealt to one part.
                let pair = unsafe { std::slice::from_raw_parts_mut(whole.ptr_at(0, col).cast_mut(), 2 * rows) };
                numbers.push(visit(col, pair.split_at_mut(rows).into(), sums));
            }
        });
        for (index, part) in self.parts[..count].iter().enumerate() {
            dealt(index).zip(&part.numbers).for_each(|(col, pair)| numbers[col..col + 2].copy_from_slice(pair));
        }
        let (total, others) = self.parts[..count].split_first_mut().expect("there is a part");
        others.iter().for_each(|other| add_scaled(&mut total.sums[top..], 1.0, &other.sums[top..]));
        &total.sums
    }
}
