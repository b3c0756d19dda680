//! The eigenvalues and eigenvectors of any square matrix.

use crate::balance::{balance, unbalance};
use crate::call::{Call, Failure, Result, with_scratch};
use crate::condition::one_norm;
use crate::input::{Input, WIDE, zeros};
use crate::inverse_iteration::Hessenberg;
use crate::product::product;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::prelude::default;
use faer::{ColMut, Mat, MatRef, Par, c64};
use std::ops::Range;

struct Eigen {
    re: Vec<f64>,
    im: Vec<f64>,
    /// The values must be scaled by 2 to this power, to be those of the normalised input.
    exponent: i32,
    /// A conjugate pair's vectors take two columns: the real part, and then the first one's imaginary part.
    vectors: Mat<f64>,
}

impl Eigen {
    fn of(a: MatRef<f64>, exponent: i32) -> Result<Self> {
        let n = a.nrows();
        let ([mut re, mut im], mut vectors) = ([(); 2].map(|()| vec![0.0; n]), zeros(n, n));
        let (no, yes) = (ComputeEigenvectors::No, ComputeEigenvectors::Yes);
        with_scratch(evd::evd_scratch::<f64>(n, no, yes, Par::Seq, default()), |stack| {
            let [re, im] = [&mut re, &mut im].map(|it| ColMut::from_slice_mut(it).as_diagonal_mut());
            evd::evd_real(a, re, im, None, Some(vectors.as_mut()), Par::Seq, stack, default())
        })
        .map_err(|_| Failure::NoConvergence)?;
        Ok(Self { re, im, exponent, vectors })
    }

    /// Gives each real eigenvalue and the first of each conjugate pair, with the columns of its vector.
    fn distinct(&self) -> Vec<(Range<usize>, c64)> {
        let (mut found, mut col) = (Vec::new(), 0);
        while col < self.re.len() {
            let end = col + if self.im[col] == 0.0 { 1 } else { 2 };
            let [re, im] = [self.re[col], self.im[col]].map(|part| libm::scalbn(part, self.exponent));
            found.push((col..end, c64::new(re, im)));
            col = end;
        }
        found
    }

    /// Scales each vector to unit length, and gives those whose residual is more than rounding error.
    fn normalise(&mut self, a: MatRef<f64>) -> Vec<(Range<usize>, c64)> {
        let (mut distinct, vectors) = (self.distinct(), &mut self.vectors);
        for (cols, _) in &distinct {
            let length = vectors.get(.., cols.clone()).norm_l2();
            cols.clone().for_each(|col| vectors.col_as_slice_mut(col).iter_mut().for_each(|it| *it /= length));
        }
        let (n, images) = (a.nrows(), product(a, vectors.as_ref()));
        let allowed = 4.0 * n as f64 * f64::EPSILON * one_norm(a, false).min(one_norm(a.transpose(), false));
        distinct.retain(|(cols, value)| {
            let entry = |of: &Mat<f64>, row| {
                c64::new(of[(row, cols.start)], if cols.len() == 1 { 0.0 } else { of[(row, cols.start + 1)] })
            };
            let squares = |of: &dyn Fn(usize) -> c64| (0..n).map(|row| of(row).norm_sqr()).sum::<f64>();
            let is_sound = squares(&|row| entry(vectors, row)) > 0.5
                && squares(&|row| entry(&images, row) - value * entry(vectors, row)).sqrt() <= allowed;
            !is_sound
        });
        distinct
    }

    /// faer's vectors overflow for a defective matrix, and lose digits for a graded one. Nor does it say when its
    /// iteration has failed.
    fn repaired(mut self, a: &Input) -> Result<Self> {
        let unsound = self.normalise(a.view());
        if unsound.is_empty() {
            return Ok(self);
        }
        let mut hessenberg = Hessenberg::of(a.by_columns());
        unsound.into_iter().for_each(|(cols, value)| hessenberg.find_vector(value, self.vectors.get_mut(.., cols)));
        if self.normalise(a.view()).is_empty() { Ok(self) } else { Err(Failure::NoConvergence) }
    }

    /// Gives nothing if the values are balanced as they are. They are `a`'s times 2 to the power `exponent`.
    fn of_balanced(mut values: Vec<f64>, exponent: i32, a: &Input) -> Option<Self> {
        let n = a.view().nrows();
        let exponents = balance(&mut values, n);
        if exponents.iter().all(|&exponent| exponent == 0) {
            return None;
        }
        let mut balanced = Input::new(0, &mut values, n, n).ok()?;
        let own_exponent = balanced.normalise();
        let mut eigen = Self::of(balanced.view(), own_exponent - exponent).ok()?;
        eigen.distinct().into_iter().for_each(|(cols, _)| unbalance(eigen.vectors.get_mut(.., cols), &exponents));
        eigen.repaired(a).ok()
    }
}

pub fn eig(mut call: Call) -> Result {
    let (mut a, n) = (call.first()?, call.n);
    // Balancing needs the small entries, which normalising flushes.
    let (widened, values) = (a.bring_into(WIDE), a.values.to_vec());
    let normalised = a.normalise();
    // For a few matrices, balancing makes the residuals worse. Those are solved again as they came.
    let mut eigen = match Eigen::of_balanced(values, normalised, &a) {
        Some(eigen) => eigen,
        None => Eigen::of(a.view(), 0)?.repaired(&a)?,
    };

    let (distinct, vectors, mut imaginary) = (eigen.distinct(), &mut eigen.vectors, zeros(n, n));
    for col in distinct.iter().filter(|(cols, _)| cols.len() == 2).map(|(cols, _)| cols.start) {
        for row in 0..n {
            (imaginary[(row, col)], imaginary[(row, col + 1)]) = (vectors[(row, col + 1)], -vectors[(row, col + 1)]);
            vectors[(row, col + 1)] = vectors[(row, col)];
        }
    }
    let exponent = widened + normalised + eigen.exponent;
    call.put_list(&eigen.re, exponent)?;
    call.put_list(&eigen.im, exponent)?;
    call.put(vectors.as_ref(), 0)?;
    call.put(imaginary.as_ref(), 0)
}
