//! Finds the vector of a known eigenvalue by inverse iteration on the Hessenberg form, in n² steps.

use crate::call::with_scratch;
use crate::input::zeros;
use crate::qr::reflect;
use faer::linalg::evd::hessenberg::{hessenberg_in_place, hessenberg_in_place_scratch};
use faer::linalg::qr::no_pivoting::factor::recommended_block_size;
use faer::prelude::default;
use faer::{Mat, MatMut, Par, c64};

/// A substitution scales its vector down at this size. With pivots of at least eps, it then cannot overflow.
const LARGE: f64 = 1e50;

/// The form of a matrix that has been scaled to about 1.
pub struct Hessenberg {
    /// The reflections lie below the subdiagonal.
    form: Mat<f64>,
    coefficients: Mat<f64>,
    /// These are the rows of U, for the form less an eigenvalue.
    upper: Vec<c64>,
}

fn keep_in_range(x: &mut [c64], latest: usize) {
    if x[latest].l1_norm() > LARGE {
        x.iter_mut().for_each(|value| *value /= LARGE);
    }
}

impl Hessenberg {
    pub fn of(mut form: Mat<f64>) -> Self {
        let n = form.nrows();
        let block = recommended_block_size::<f64>(n - 1, n - 1);
        let mut coefficients = zeros(block, n - 1);
        with_scratch(hessenberg_in_place_scratch::<f64>(n, block, Par::Seq, default()), |stack| {
            hessenberg_in_place(form.as_mut(), coefficients.as_mut(), Par::Seq, stack, default());
        });
        Self { form, coefficients, upper: vec![c64::ZERO; n * n] }
    }

    fn factor(&mut self, shift: c64) {
        let n = self.form.nrows();
        for (row, values) in self.upper.chunks_mut(n).enumerate() {
            (row.saturating_sub(1)..n).for_each(|col| values[col] = self.form[(row, col)].into());
            values[row] -= shift;
        }
        for row in 0..n {
            let (own, rest) = self.upper[row * n..].split_at_mut(n);
            let (own, next) = (&mut own[row..], rest.get_mut(row..n).unwrap_or_default());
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

    /// Writes the vector's real part, and its imaginary part if there is a second column. Its length is arbitrary.
    pub fn find_vector(&mut self, value: c64, mut vector: MatMut<f64>) {
        self.factor(value);
        let n = self.form.nrows();
        let mut x: Vec<c64> = (0..n).map(|at| (1.0 + (at * at % 17) as f64 / 17.0).into()).collect();
        // Solving with the conjugate transpose first gives the start that U enlarges most.
        for (row, upper) in self.upper.chunks(n).enumerate() {
            x[row] /= upper[row].conj();
            keep_in_range(&mut x, row);
            let solved = x[row];
            x.iter_mut().zip(upper).skip(row + 1).for_each(|(value, entry)| *value -= entry.conj() * solved);
        }
        for (row, upper) in self.upper.chunks(n).enumerate().rev() {
            let known: c64 = x.iter().zip(upper).skip(row + 1).map(|(value, entry)| value * entry).sum();
            x[row] = (x[row] - known) / upper[row];
            keep_in_range(&mut x, row);
        }
        for (row, value) in x.iter().enumerate() {
            (0..vector.ncols()).for_each(|part| vector[(row, part)] = [value.re, value.im][part]);
        }
        reflect(self.form.get(1.., ..n - 1), self.coefficients.as_ref(), vector.get_mut(1.., ..), false);
    }
}
