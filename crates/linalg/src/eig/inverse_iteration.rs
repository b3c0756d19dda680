//! Finds the vector of a known eigenvalue by inverse iteration on the Hessenberg form, in n² steps.

use crate::check::probe;
use crate::matrix::{Matrix, with_scratch};
use crate::reflections::Stored;
use faer::linalg::evd::hessenberg::{hessenberg_in_place, hessenberg_in_place_scratch};
use faer::prelude::default;
use faer::{MatMut, Par, c64};

/// A substitution scales its vector down at this size. With pivots of at least eps, it then cannot overflow.
const LARGE: f64 = 1e50;

/// The form of a matrix that has been scaled to about 1.
pub struct Hessenberg {
    /// These are the rows of the form, one after another. Each starts in the column before its diagonal.
    form: Vec<f64>,
    reflections: Stored,
    /// These are the rows of U for the form less an eigenvalue, stored in the same way.
    upper: Vec<c64>,
    size: usize,
}

fn keep_in_range(x: &mut [c64], latest: usize) {
    if x[latest].l1_norm() > LARGE {
        x.iter_mut().for_each(|value| *value /= LARGE);
    }
}

impl Hessenberg {
    pub fn of(mut a: Matrix) -> Self {
        let n = a.rows;
        let mut taus = Matrix::zeros(1, n - 1);
        with_scratch(hessenberg_in_place_scratch::<f64>(n, 1, Par::Seq, default()), |stack| {
            hessenberg_in_place(a.view_mut(), taus.view_mut(), Par::Seq, stack, default());
        });
        let mut form = Vec::with_capacity(n * (n + 3) / 2);
        for row in 0..n {
            form.push(if row == 0 { 0.0 } else { a[(row, row - 1)] });
            form.extend((row..n).map(|col| a[(row, col)]));
        }
        // faer leaves out the zeros and the 1 of each reflection.
        for col in 0..taus.cols {
            a.col_mut(col)[..=col].fill(0.0);
            a[(col + 1, col)] = 1.0;
        }
        let reflections = Stored { vectors: a, taus: taus.values, skipped: 1 };
        Self { upper: vec![c64::ZERO; form.len()], form, reflections, size: n }
    }

    fn diagonal(&self, row: usize) -> usize {
        row * (2 * self.size + 3 - row) / 2 + 1
    }

    fn row_of_upper(&self, row: usize) -> &[c64] {
        &self.upper[self.diagonal(row)..][..self.size - row]
    }

    fn factor(&mut self, shift: c64) {
        self.upper.iter_mut().zip(&self.form).for_each(|(entry, &value)| *entry = value.into());
        for row in 0..self.size {
            let place = self.diagonal(row);
            self.upper[place] -= shift;
        }
        for row in 0..self.size {
            let place = self.diagonal(row);
            let (own, rest) = self.upper[place..].split_at_mut(self.size - row);
            let next = rest.get_mut(..own.len()).unwrap_or_default();
            if next.first().is_some_and(|below| below.l1_norm() > own[0].l1_norm()) {
                own.swap_with_slice(next);
            }
            if own[0].l1_norm() < f64::EPSILON / 8.0 {
                own[0] = (f64::EPSILON / 8.0).into();
            }
            let factor = next.first().map_or(c64::ZERO, |below| below / own[0]);
            next.iter_mut().zip(own).for_each(|(value, above)| *value -= factor * *above);
        }
    }

    /// Writes the vector's real part, and its imaginary part if there is a second column. Its length is arbitrary. Each
    /// `number` has a start of its own, so that a repeated value gets independent vectors if it has them.
    pub fn find_vector(&mut self, value: c64, number: usize, mut vector: MatMut<f64>) {
        self.factor(value);
        let mut x: Vec<c64> = probe(self.size + number)[number..].iter().map(c64::from).collect();
        // Solving with the conjugate transpose first gives the start that U enlarges most.
        for row in 0..self.size {
            let upper = self.row_of_upper(row);
            x[row] /= upper[0].conj();
            keep_in_range(&mut x, row);
            let solved = x[row];
            x[row..].iter_mut().zip(upper).skip(1).for_each(|(value, entry)| *value -= entry.conj() * solved);
        }
        for row in (0..self.size).rev() {
            let upper = self.row_of_upper(row);
            let known: c64 = x[row..].iter().zip(upper).skip(1).map(|(value, entry)| value * entry).sum();
            x[row] = (x[row] - known) / upper[0];
            keep_in_range(&mut x, row);
        }
        for (row, value) in x.iter().enumerate() {
            (0..vector.ncols()).for_each(|part| vector[(row, part)] = [value.re, value.im][part]);
        }
        self.reflections.apply(vector);
    }
}
