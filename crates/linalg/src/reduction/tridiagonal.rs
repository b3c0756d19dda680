//! Qᵀ A Q for a symmetric matrix, of which only the lower triangle is used.

use super::{Sweep, first_after};
use crate::matrix::Matrix;
use crate::reflections::{Stored, flush_if_negligible, make_reflection};
use crate::sharing::work_of;
use crate::vector::{add_scaled, dot};
use gemm::pair::{self, load, mul_add, splat, total};

pub struct Tridiagonalised {
    pub diagonal: Vec<f64>,
    pub beside: Vec<f64>,
    pub reflections: Stored,
}

/// The matrix still lacks − u wᵀ − w uᵀ, and is to be multiplied by v. All three are 0 where their step leaves it alone.
struct Vectors<'a> {
    u: &'a [f64],
    w: &'a [f64],
    v: &'a [f64],
}

impl Vectors<'_> {
    /// Updates two columns, and gives two terms of their own entries of A v. What their mirror images add to that goes to `sums`.
    #[inline(never)]
    fn visit(&self, col: usize, [one, other]: [&mut [f64]; 2], sums: &mut [f64]) -> [[f64; 2]; 2] {
        let Self { u, w, v } = self;
        let next = col + 1;
        one[col] -= 2.0 * u[col] * w[col];
        one[next] -= u[next] * w[col] + w[next] * u[col];
        other[next] -= 2.0 * u[next] * w[next];
        let corner = [one[col] * v[col] + one[next] * v[next], one[next] * v[col] + other[next] * v[next]];

        let factors = [col, next].map(|at| [-w[at], -u[at], v[at]].map(splat));
        let mut dots = [splat(0.0); 2];
        let [u, w, v] = [u, w, v].map(|vector| vector[col + 2..].as_chunks().0);
        let [one, other, sums] = [one, other, sums].map(|column| column[col + 2..].as_chunks_mut().0);
        for (((((one, other), sum), u), w), v) in one.iter_mut().zip(other).zip(sums).zip(u).zip(w).zip(v) {
            let [mut added, u, w, v] = [sum, u, w, v].map(load);
            let updated =
                [0, 1].map(|at| mul_add(w, factors[at][1], mul_add(u, factors[at][0], load([&*one, other][at]))));
            for at in 0..2 {
                dots[at] = mul_add(updated[at], v, dots[at]);
                added = mul_add(updated[at], factors[at][2], added);
            }
            [*one, *other, *sum] = [updated[0], updated[1], added].map(pair::values);
        }
        [0, 1].map(|at| [corner[at], total(dots[at])])
    }
}

/// The matrix must have a row, and have been scaled to about 1.
pub fn tridiagonalise(mut a: Matrix) -> Tridiagonalised {
    let n = a.rows;
    let mut diagonal = vec![0.0; n];
    let mut beside = vec![0.0; n - 1];
    let mut taus = vec![0.0; n - 1];
    let mut vectors = Matrix::zeros(n, 4);
    let [mut u, mut w, mut v, mut image] = vectors.four_cols_mut();
    let mut numbers = vec![[0.0; 2]; n];
    let mut sweep = Sweep::default();
    for step in 0..n {
        let column = a.col_mut(step);
        add_scaled(&mut column[step..], -w[step], &u[step..]);
        add_scaled(&mut column[step..], -u[step], &w[step..]);
        diagonal[step] = column[step];
        if step == n - 1 {
            break;
        }
        column[..=step].fill(0.0);
        flush_if_negligible(&mut column[step + 1..]);
        (beside[step], taus[step]) = make_reflection(&mut column[step + 1..]);
        v.copy_from_slice(column);
        u[step] = 0.0;
        w[step] = 0.0;

        let first = first_after(step, n);
        let known = Vectors { u, w, v };
        let visit = |col, pair: [&mut [f64]; 2], sums: &mut [f64]| known.visit(col, pair, sums);
        let sums = sweep.run(&mut a, [first, first], work_of([n - step, n - step, 2]), &mut numbers, &visit);
        let rest = step + 1..n;
        let scale = taus[step].recip();
        let terms = numbers[rest.clone()].iter().zip(&sums[rest.clone()]);
        image[rest.clone()]
            .iter_mut()
            .zip(terms)
            .for_each(|(entry, (own, sum))| *entry = (own[0] + own[1] + sum) * scale);
        let along = dot(&image[rest.clone()], &v[rest.clone()]);
        add_scaled(&mut image[rest.clone()], -0.5 * scale * along, &v[rest]);
        std::mem::swap(&mut u, &mut v);
        std::mem::swap(&mut w, &mut image);
    }
    Tridiagonalised { diagonal, beside, reflections: Stored { vectors: a, taus, skipped: 1 } }
}
