//! The eigenvalues and eigenvectors of any square matrix.

use crate::call::{Call, Failure, Result, with_scratch};
use crate::condition::one_norm;
use crate::input::zeros;
use crate::inverse_iteration::Hessenberg;
use crate::product::product;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::prelude::default;
use faer::{ColMut, Mat, MatRef, Par, c64};

/// Gives each real eigenvalue and the first of each conjugate pair, with the column of its vector. A pair's vectors take
/// two columns: the real part, and then the first one's imaginary part.
fn distinct<'a>(re: &'a [f64], im: &'a [f64]) -> impl Iterator<Item = (usize, c64)> + 'a {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (col, value) = (next, c64::new(*re.get(next)?, im[next]));
        next += width(value);
        Some((col, value))
    })
}

fn width(value: c64) -> usize {
    if value.im == 0.0 { 1 } else { 2 }
}

/// Scales each vector to unit length, and gives those whose residual is more than rounding error.
fn normalise(a: MatRef<f64>, re: &[f64], im: &[f64], vectors: &mut Mat<f64>) -> Vec<(usize, c64)> {
    for (col, value) in distinct(re, im) {
        let length = vectors.subcols(col, width(value)).norm_l2();
        (col..col + width(value)).for_each(|col| vectors.col_as_slice_mut(col).iter_mut().for_each(|it| *it /= length));
    }
    let (n, images) = (a.nrows(), product(a, vectors.as_ref()));
    let allowed = 4.0 * n as f64 * f64::EPSILON * one_norm(a, false).min(one_norm(a.transpose(), false));
    let is_sound = |col: usize, value: c64| {
        let entry =
            |of: &Mat<f64>, row| c64::new(of[(row, col)], if value.im == 0.0 { 0.0 } else { of[(row, col + 1)] });
        let squares = |of: &dyn Fn(usize) -> c64| (0..n).map(|row| of(row).norm_sqr()).sum::<f64>();
        squares(&|row| entry(vectors, row)) > 0.5
            && squares(&|row| entry(&images, row) - value * entry(vectors, row)).sqrt() <= allowed
    };
    distinct(re, im).filter(|&(col, value)| !is_sound(col, value)).collect()
}

pub fn eig(mut call: Call) -> Result {
    let (mut a, n) = (call.first()?, call.n);
    let exponent = a.normalise();
    let ([mut re, mut im], mut vectors) = ([(); 2].map(|()| vec![0.0; n]), zeros(n, n));
    let scratch = evd::evd_scratch::<f64>(n, ComputeEigenvectors::No, ComputeEigenvectors::Yes, Par::Seq, default());
    with_scratch(scratch, |stack| {
        let [re, im] = [&mut re, &mut im].map(|it| ColMut::from_slice_mut(it).as_diagonal_mut());
        evd::evd_real(a.view(), re, im, None, Some(vectors.as_mut()), Par::Seq, stack, default())
    })
    .map_err(|_| Failure::NoConvergence)?;

    // faer's vectors overflow for a defective matrix, and lose digits for a graded one. Nor does it say when its
    // iteration has failed.
    let unsound = normalise(a.view(), &re, &im, &mut vectors);
    if !unsound.is_empty() {
        let mut hessenberg = Hessenberg::of(a.by_columns());
        unsound
            .into_iter()
            .for_each(|(col, value)| hessenberg.find_vector(value, vectors.subcols_mut(col, width(value))));
        if !normalise(a.view(), &re, &im, &mut vectors).is_empty() {
            return Err(Failure::NoConvergence);
        }
    }

    let mut imaginary = zeros(n, n);
    for (col, _) in distinct(&re, &im).filter(|&(_, value)| width(value) == 2) {
        for row in 0..n {
            (imaginary[(row, col)], imaginary[(row, col + 1)]) = (vectors[(row, col + 1)], -vectors[(row, col + 1)]);
            vectors[(row, col + 1)] = vectors[(row, col)];
        }
    }
    call.put_list(&re, exponent)?;
    call.put_list(&im, exponent)?;
    call.put(vectors.as_ref(), 0)?;
    call.put(imaginary.as_ref(), 0)
}
