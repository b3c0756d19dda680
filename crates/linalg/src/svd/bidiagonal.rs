//! Two ways to the singular values and vectors of an upper bidiagonal matrix.

use crate::matrix::Matrix;
use crate::merge::{Basis, Coupling, blocks, merge};
use crate::rotation::Rotation;
use crate::vector::largest;
use std::ops::Range;

/// An entry beside the diagonal counts as 0 under this share of the singular values that it could change.
const TOLERANCE: f64 = 2.0 * f64::EPSILON;
/// Near underflow, nothing converges any further.
const FLOOR: f64 = 1e-150;
/// A value takes about two sweeps.
const MOST_SWEEPS_FOR_EACH: usize = 60;

/// The matrix must have been scaled to about 1.
pub struct Bidiagonal {
    /// This ends up as the singular values, in no order and with any signs.
    pub diagonal: Vec<f64>,
    pub beside: Vec<f64>,
    /// These start as the identity. For iteration they have no rows if only values are wanted.
    pub u: Matrix,
    pub v: Matrix,
}

impl Bidiagonal {
    /// Gu and Eisenstat's divide and conquer, whose work is mostly products.
    pub fn divide(&mut self) -> Option<()> {
        blocks(&self.diagonal, &self.beside).into_iter().for_each(|block| self.divide_block(block, false));
        Some(())
    }

    /// A block that `is_wide` has one more column than rows, and that column of V ends up as its null vector.
    fn divide_block(&mut self, rows: Range<usize>, is_wide: bool) {
        if rows.is_empty() {
            return;
        }
        let middle = rows.start + rows.len() / 2;
        let end = rows.end + usize::from(is_wide);
        self.divide_block(rows.start..middle, true);
        self.divide_block(middle + 1..rows.end, is_wide);
        let own = std::mem::take(&mut self.diagonal[middle]);
        let entry = |col| match col <= middle {
            true => own * self.v[(middle, col)],
            false => self.beside[middle] * self.v[(middle + 1, col)],
        };
        let mut z: Vec<f64> = (rows.start..end).map(entry).collect();
        let row = middle - rows.start;
        if is_wide {
            let (rotation, length) = Rotation::onto_axis(z[row], z[rows.len()]);
            rotation.turn_columns(&mut self.v, middle, rows.end);
            z[row] = length;
            z.pop();
        }
        let halves = |end| [rows.start..middle + 1, middle + 1..end];
        let left = Basis { vectors: &mut self.u, halves: halves(rows.end), is_left: true };
        let right = Basis { vectors: &mut self.v, halves: halves(end), is_left: false };
        merge(&mut self.diagonal[rows.clone()], z, Coupling::Row(row), &mut [left, right], rows.start);
    }

    /// Demmel and Kahan's QR iteration. It is all rotations, and finds even the smallest values to nearly all their
    /// digits. faer's has no sweep without a shift, and can stall on a zero (`svd/bidiag_svd.rs:295` in 0.24.4).
    pub fn iterate(&mut self) -> Option<()> {
        let mut end = self.diagonal.len();
        let mut sweeps_left = MOST_SWEEPS_FOR_EACH * end;
        let mut earlier_start = end;
        let mut is_flipped = false;
        while end > 1 {
            let start = (1..end).rev().find(|&at| self.beside[at - 1].abs() <= FLOOR).unwrap_or(0);
            if start == end - 1 {
                end -= 1;
                continue;
            }
            // Small values come out at the end that a sweep runs to. A block keeps the direction that it started with.
            if end <= earlier_start {
                is_flipped = self.diagonal[start].abs() < self.diagonal[end - 1].abs();
            }
            earlier_start = start;
            self.step(start..end, is_flipped);
            sweeps_left = sweeps_left.checked_sub(1)?;
        }
        Some(())
    }

    /// A block that is transposed and read backwards is upper bidiagonal too, with U and V exchanged.
    fn step(&mut self, block: Range<usize>, is_flipped: bool) {
        let diagonal = &mut self.diagonal[block.clone()];
        let beside = &mut self.beside[block.start..block.end - 1];
        let flip = |diagonal: &mut [f64], beside: &mut [f64]| {
            if is_flipped {
                diagonal.reverse();
                beside.reverse();
            }
        };
        let col = |at: usize| if is_flipped { block.end - 1 - at } else { block.start + at };
        let [u, v] = if is_flipped { [&mut self.v, &mut self.u] } else { [&mut self.u, &mut self.v] };
        let mut turn = |at: usize, left: Rotation, right: Rotation| {
            if u.rows > 0 {
                left.turn_columns(u, col(at), col(at + 1));
                right.turn_columns(v, col(at), col(at + 1));
            }
        };
        flip(diagonal, beside);
        match split_or_shift(diagonal, beside) {
            None => {}
            Some(0.0) => sweep_without_shift(diagonal, beside, &mut turn),
            Some(shift) => sweep(diagonal, beside, shift, &mut turn),
        }
        flip(diagonal, beside);
    }
}

/// Sets a negligible entry to 0 if there is one, and else gives the shift for the next sweep.
fn split_or_shift(diagonal: &[f64], beside: &mut [f64]) -> Option<f64> {
    let last = beside.len();
    if beside[last - 1].abs() <= TOLERANCE * diagonal[last].abs() {
        beside[last - 1] = 0.0;
        return None;
    }
    // This follows the least singular value of the rows so far.
    let mut running = diagonal[0].abs();
    let mut least = running;
    for (entry, next) in beside.iter_mut().zip(&diagonal[1..]) {
        if entry.abs() <= TOLERANCE * running {
            *entry = 0.0;
            return None;
        }
        running = next.abs() * (running / (running + entry.abs()));
        least = least.min(running);
    }
    // A shift's rounding errors go by the largest value, and would swamp one that is this far below it.
    if 100.0 * diagonal.len() as f64 * least <= largest(diagonal).max(largest(beside)) {
        return Some(0.0);
    }
    // This is the smaller singular value of the last 2 × 2 block.
    let [above, link, below] = [diagonal[last - 1], beside[last - 1], diagonal[last]].map(f64::abs);
    let larger = (libm::hypot(above + below, link) + libm::hypot(above - below, link)) / 2.0;
    Some(above / larger * below)
}

/// Takes the place of two rows and columns, and the rotations of each.
type Turn<'a> = &'a mut dyn FnMut(usize, Rotation, Rotation);

fn sweep(diagonal: &mut [f64], beside: &mut [f64], shift: f64, turn: Turn) {
    let mut head = (diagonal[0].abs() - shift) * (diagonal[0].signum() + shift / diagonal[0]);
    let mut bulge = beside[0];
    for at in 0..beside.len() {
        let (right, length) = Rotation::onto_axis(head, bulge);
        if at > 0 {
            beside[at - 1] = length;
        }
        (head, beside[at]) = right.turn(diagonal[at], beside[at]);
        (bulge, diagonal[at + 1]) = right.turn(0.0, diagonal[at + 1]);
        let (left, length) = Rotation::onto_axis(head, bulge);
        diagonal[at] = length;
        (beside[at], diagonal[at + 1]) = left.turn(beside[at], diagonal[at + 1]);
        head = beside[at];
        if let Some(next) = beside.get_mut(at + 1) {
            (bulge, *next) = left.turn(0.0, *next);
        }
        turn(at, left, right);
    }
}

/// This subtracts nothing, so no entry loses digits.
fn sweep_without_shift(diagonal: &mut [f64], beside: &mut [f64], turn: Turn) {
    let mut left = Rotation::NONE;
    let mut right = Rotation::NONE;
    for at in 0..beside.len() {
        let length;
        (right, length) = Rotation::onto_axis(diagonal[at] * right.cos, beside[at]);
        if at > 0 {
            beside[at - 1] = left.sin * length;
        }
        (left, diagonal[at]) = Rotation::onto_axis(left.cos * length, diagonal[at + 1] * right.sin);
        turn(at, left, right);
    }
    let last = beside.len();
    let rest = diagonal[last] * right.cos;
    diagonal[last] = rest * left.cos;
    beside[last - 1] = rest * left.sin;
}
