//! QR that exchanges rows and columns to put the largest entry first at each step, after Powell and Reid. It is several
//! times slower than blocked QR, but keeps the digits of small rows beside large ones.

use crate::matrix::{Matrix, inverse_of};
use crate::reflections::{Reflections, make_reflection};
use crate::scaling::row_peaks;
use crate::triangle::Triangle;
use crate::vector::{dot, largest, place_of_largest};

/// Picks the next column, given the largest entry of each that is left, and its number in A.
type Choice<'a> = &'a dyn Fn(&[f64], &[usize]) -> usize;

pub struct PivotedQr {
    vectors: Matrix,
    taus: Vec<f64>,
    pub r: Matrix,
    /// These are the rows and columns of A, in the order of Q R.
    rows: Vec<usize>,
    pub cols: Vec<usize>,
}

impl PivotedQr {
    pub fn of(a: Matrix) -> Self {
        Self::choosing(a, &|peaks, _| place_of_largest(peaks))
    }

    /// An entry that falls to `noise` times the largest of its row becomes 0. In a heavy row that depends on others, such
    /// rounding errors would outweigh the light rows.
    pub fn of_weighted(a: Matrix, noise: f64) -> Self {
        let floors = row_peaks(&a).iter().map(|peak| noise * peak).collect();
        let qr = Self::new(a.clone(), floors, &|peaks, _| place_of_largest(peaks));
        if qr.r.diagonal(0, 0).contains(&0.0) {
            drop(qr);
            Self::of(a)
        } else {
            qr
        }
    }

    pub fn choosing(a: Matrix, choose: Choice) -> Self {
        let floors = vec![0.0; a.rows];
        Self::new(a, floors, choose)
    }

    fn new(mut a: Matrix, mut floors: Vec<f64>, choose: Choice) -> Self {
        let size = a.rows.min(a.cols);
        let mut rows: Vec<usize> = (0..a.rows).collect();
        let mut cols: Vec<usize> = (0..a.cols).collect();
        let mut peaks: Vec<f64> = a.columns().map(largest).collect();
        let mut taus = vec![0.0; size];
        let mut diagonal = vec![0.0; size];
        for step in 0..size {
            let col = step + choose(&peaks[step..], &cols[step..]);
            let row = step + place_of_largest(&a.col(col)[step..]);
            if col != step {
                let [one, other] = a.two_cols_mut(step, col);
                one.swap_with_slice(other);
            }
            (0..a.cols).for_each(|col| a.col_mut(col).swap(step, row));
            cols.swap(step, col);
            rows.swap(step, row);
            floors.swap(step, row);
            (diagonal[step], taus[step]) = make_reflection(&mut a.col_mut(step)[step..]);
            for (col, peak) in peaks.iter_mut().enumerate().skip(step + 1) {
                let [vector, column] = a.two_cols_mut(step, col).map(|it| &mut it[step..]);
                let factor = dot(vector, column) / taus[step];
                for ((value, direction), &floor) in column.iter_mut().zip(vector).zip(&floors[step..]) {
                    let reflected = *value - factor * *direction;
                    *value = if reflected.abs() <= floor { 0.0 } else { reflected };
                }
                *peak = largest(&column[1..]);
            }
        }
        let mut r = a.resized(size, a.cols);
        r.clear_below_diagonal();
        diagonal.into_iter().enumerate().for_each(|(at, value)| r[(at, at)] = value);
        a.clear_above_diagonal();
        Self { vectors: a, taus, r, rows, cols }
    }

    fn q(&self) -> Reflections<'_> {
        Reflections { vectors: self.vectors.view(), taus: &self.taus }
    }

    /// Gives A⁺ B, or with no B the pseudo-inverse itself. A must have full column rank.
    pub fn solve(&self, b: Option<&Matrix>) -> Matrix {
        let mut x = match b {
            Some(b) => self.q().project(b.pick_rows(&self.rows)),
            None => self.q().expand(self.r.rows).pick_rows(&inverse_of(&self.rows)).into_transposed(),
        };
        Triangle::upper(self.r.view()).solve(x.view_mut(), false);
        x.pick_rows(&inverse_of(&self.cols))
    }

    /// Takes B, and gives the X of least norm with Aᵀ X = B. A must have full column rank.
    pub fn solve_transposed(&self, mut x: Matrix) -> Matrix {
        x = x.pick_rows(&self.cols);
        Triangle::upper(self.r.view()).solve(x.view_mut(), true);
        x = x.resized(self.rows.len(), x.cols);
        self.q().apply(x.view_mut(), false);
        x.pick_rows(&inverse_of(&self.rows))
    }
}
