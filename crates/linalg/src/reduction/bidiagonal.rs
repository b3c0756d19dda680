//! Uᵀ A V for a square or tall matrix. Both products of a step are in one pass, after Howell and others: the row's
//! reflection is that row plus a multiple of the first axis, so the matrix is multiplied by the row as it comes.

use super::{Sweep, first_after};
use crate::matrix::Matrix;
use crate::reflections::{Stored, flush_if_negligible, make_reflection};
use crate::sharing::work_of;
use crate::vector::{add_scaled, dot};
use gemm::pair::{self, load, mul_add, splat, total};

pub struct Bidiagonalised {
    pub diagonal: Vec<f64>,
    pub beside: Vec<f64>,
    pub left: Stored,
    pub right: Packed,
}

/// The right reflections without their zeros, which halves their memory until they are needed.
pub struct Packed {
    values: Vec<f64>,
    taus: Vec<f64>,
}

impl Packed {
    pub fn unpacked(self) -> Stored {
        let count = self.taus.len();
        let vectors = Matrix::from_columns(count + 1, count, |col, column| {
            let start = self.values.len() - (count - col) * (count - col + 1) / 2;
            column[col + 1..].copy_from_slice(&self.values[start..][..count - col]);
        });
        Stored { vectors, taus: self.taus, skipped: 1 }
    }
}

/// The matrix still lacks − u yᵀ − x vᵀ, and is then to be reflected from the left.
struct Step<'a> {
    number: usize,
    u: &'a [f64],
    y: &'a [f64],
    x: &'a [f64],
    v: &'a [f64],
    reflection: &'a [f64],
    /// This is 1 / tau.
    scale: f64,
}

impl Step<'_> {
    /// Updates two columns, and gives their entries of the step's row. Each column times its entry goes to `sums`.
    #[inline(never)]
    fn visit(&self, col: usize, [one, other]: [&mut [f64]; 2], sums: &mut [f64]) -> [[f64; 2]; 2] {
        let top = self.number;
        // The rows are taken in pairs too, and an odd one is the step's own, whose sum is not needed.
        let paired = first_after(top, one.len());
        let factors = [col, col + 1].map(|at| [-self.y[at], -self.v[at]]);
        let mut heads = [0.0; 2];
        if paired > top {
            for ((column, head), [of_u, of_x]) in [&mut *one, &mut *other].into_iter().zip(&mut heads).zip(factors) {
                column[top] += self.u[top] * of_u + self.x[top] * of_x;
                *head = column[top];
            }
        }

        let factors = factors.map(|own| own.map(splat));
        let mut dots = [splat(0.0); 2];
        let [u, x, reflection] = [self.u, self.x, self.reflection].map(|vector| vector[paired..].as_chunks().0);
        let [ones, others] = [&mut *one, &mut *other].map(|column| column[paired..].as_chunks_mut().0);
        for ((((one, other), u), x), reflection) in ones.iter_mut().zip(others).zip(u).zip(x).zip(reflection) {
            let [u, x, reflection] = [u, x, reflection].map(load);
            let updated =
                [0, 1].map(|at| mul_add(x, factors[at][1], mul_add(u, factors[at][0], load([&*one, other][at]))));
            dots = [0, 1].map(|at| mul_add(updated[at], reflection, dots[at]));
            [*one, *other] = updated.map(pair::values);
        }

        let y = [0, 1].map(|at| (heads[at] + total(dots[at])) * self.scale);
        let row = [if col > top { one[top] - y[0] } else { 0.0 }, other[top] - y[1]];
        let weights = row.map(splat);
        let [one, other] = [&*one, &*other].map(|column| column[paired..].as_chunks().0);
        for ((sum, one), other) in sums[paired..].as_chunks_mut().0.iter_mut().zip(one).zip(other) {
            *sum = pair::values(mul_add(load(other), weights[1], mul_add(load(one), weights[0], load(sum))));
        }
        [0, 1].map(|at| [y[at], row[at]])
    }
}

/// The matrix must have a column, and have been scaled to about 1.
pub fn bidiagonalise(mut a: Matrix) -> Bidiagonalised {
    let (m, n) = (a.rows, a.cols);
    let mut diagonal = vec![0.0; n];
    let mut beside = vec![0.0; n - 1];
    let mut left_taus = vec![0.0; n];
    let mut right = Packed { values: Vec::with_capacity(n * (n - 1) / 2), taus: vec![0.0; n - 1] };
    let mut long = Matrix::zeros(m, 4);
    let [mut u, mut reflection, x, short] = long.four_cols_mut();
    let mut v = vec![0.0; n];
    let y = &mut short[..n];
    let mut numbers = vec![[0.0; 2]; n];
    let mut sweep = Sweep::default();
    for step in 0..n {
        let column = a.col_mut(step);
        add_scaled(&mut column[step..], -y[step], &u[step..]);
        add_scaled(&mut column[step..], -v[step], &x[step..]);
        column[..step].fill(0.0);
        flush_if_negligible(&mut column[step..]);
        (diagonal[step], left_taus[step]) = make_reflection(&mut column[step..]);
        if step == n - 1 {
            break;
        }
        reflection.copy_from_slice(column);
        y[step] = 0.0;
        v[step] = 0.0;

        let known = Step { number: step, u, y, x, v: &v, reflection, scale: left_taus[step].recip() };
        let visit = |col, pair: [&mut [f64]; 2], sums: &mut [f64]| known.visit(col, pair, sums);
        let work = work_of([m - step, n - step, 4]);
        let sums = sweep.run(&mut a, [step, first_after(step, n)], work, &mut numbers, &visit);
        let next = step + 1;
        (next..n).for_each(|col| [y[col], v[col]] = numbers[col]);
        let head = v[next];
        flush_if_negligible(&mut v[next..]);
        (beside[step], right.taus[step]) = make_reflection(&mut v[next..]);
        right.values.extend_from_slice(&v[next..]);

        x.fill(0.0);
        if right.taus[step].is_finite() {
            let scale = right.taus[step].recip();
            let of_sums = scale / (head - beside[step]);
            add_scaled(&mut x[next..], of_sums, &sums[next..]);
            add_scaled(&mut x[next..], -beside[step] * of_sums, &a.col(next)[next..]);
            add_scaled(&mut x[next..], -scale * dot(&y[next..], &v[next..]), &reflection[next..]);
        }
        std::mem::swap(&mut u, &mut reflection);
    }
    Bidiagonalised { diagonal, beside, left: Stored { vectors: a, taus: left_taus, skipped: 0 }, right }
}
