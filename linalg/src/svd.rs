//! The singular value decomposition, and the least squares and pseudo-inverses that rest on it.

use crate::call::{Call, Failure, Result, with_scratch};
use crate::condition::{inverse_norm, one_norm};
use crate::input::{WIDE, by_columns, zeros};
use crate::product::product;
use crate::qr::Qr;
use crate::solve::Triangle;
use faer::linalg::svd::{self, ComputeSvdVectors, SvdParams};
use faer::{Auto, ColMut, Mat, MatRef, Par};

/// The values of `choice` stand for these.
const VECTORS: [ComputeSvdVectors; 3] = [ComputeSvdVectors::No, ComputeSvdVectors::Thin, ComputeSvdVectors::Full];

pub struct Svd {
    pub u: Mat<f64>,
    pub s: Vec<f64>,
    pub v: Mat<f64>,
}

/// Tries the columns on one vector, which takes only n² steps.
fn is_orthonormal(q: &Mat<f64>) -> bool {
    let mut x = zeros(q.ncols(), 1);
    x.col_as_slice_mut(0).iter_mut().enumerate().for_each(|(at, value)| *value = 1.0 + (at * at % 17) as f64 / 17.0);
    let image = product(q.transpose(), product(q.as_ref(), x.as_ref()).as_ref());
    (0..q.ncols()).all(|at| (image[(at, 0)] - x[(at, 0)]).abs() <= 8.0 * q.nrows() as f64 * f64::EPSILON)
}

impl Svd {
    pub fn of(a: MatRef<f64>, vectors: ComputeSvdVectors) -> Result<Self> {
        let ((m, n), mut params) = (a.shape(), <SvdParams as Auto<f64>>::auto());
        let (size, length) = (m.min(n), m.max(n) as f64);
        loop {
            let svd = Self::with(a, vectors, params)?;
            let may_be_cut = size > 0 && svd.s[size - 1] <= 16.0 * length * f64::EPSILON * svd.s[0];
            if may_be_cut && length / size as f64 > params.qr_ratio_threshold {
                // faer starts a long matrix with a QR, which drops what it takes for rounding error. That can hold
                // small singular values which LAPACK would resolve.
                params.qr_ratio_threshold = f64::INFINITY;
            } else if size >= params.recursion_threshold && !(is_orthonormal(&svd.u) && is_orthonormal(&svd.v)) {
                // Its divide and conquer loses orthogonality where singular values underflow.
                params.recursion_threshold = size + 2;
            } else {
                return Ok(svd);
            }
        }
    }

    #[inline(never)]
    fn with(a: MatRef<f64>, vectors: ComputeSvdVectors, params: SvdParams) -> Result<Self> {
        let (m, n) = a.shape();
        let [mut u, mut v] = [m, n].map(|rows| match vectors {
            ComputeSvdVectors::No => zeros(0, 0),
            ComputeSvdVectors::Thin => zeros(rows, m.min(n)),
            ComputeSvdVectors::Full => zeros(rows, rows),
        });
        let mut s = vec![0.0; m.min(n)];
        with_scratch(svd::svd_scratch::<f64>(m, n, vectors, vectors, Par::Seq, params.into()), |stack| {
            let [u, v] = [&mut u, &mut v].map(|it| (vectors != ComputeSvdVectors::No).then(|| it.as_mut()));
            svd::svd(a, ColMut::from_slice_mut(&mut s).as_diagonal_mut(), u, v, Par::Seq, stack, params.into())
        })
        .map_err(|_| Failure::NoConvergence)?;
        Ok(Self { u, s, v })
    }

    /// Keeps the singular values over `rcond` of the largest, and gives V S⁻¹ and U for those.
    fn inverted(&mut self, rcond: f64) -> (MatRef<'_, f64>, MatRef<'_, f64>) {
        let rank = self.s.iter().take_while(|&&value| value > rcond * self.s[0]).count();
        for (col, value) in self.s[..rank].iter().enumerate() {
            self.v.col_as_slice_mut(col).iter_mut().for_each(|entry| *entry /= value);
        }
        (self.v.subcols(0, rank), self.u.subcols(0, rank))
    }
}

pub fn svd(mut call: Call) -> Result {
    let mut a = call.first()?;
    let exponent = a.normalise();
    let Svd { u, s, v } = Svd::of(a.view(), VECTORS[call.choice as usize])?;
    call.put(u.as_ref(), 0)?;
    call.put_list(&s, exponent)?;
    call.put(v.transpose(), 0)
}

/// `tolerance` is rcond.
pub fn pinv(mut call: Call) -> Result {
    let mut a = call.first()?;
    let exponent = a.normalise();
    let mut svd = Svd::of(a.view(), ComputeSvdVectors::Thin)?;
    let (right, left) = svd.inverted(call.tolerance);
    call.put(product(right, left.transpose()).as_ref(), -exponent)
}

/// Solves by QR, which is several times faster, if a tall matrix is far from losing rank.
fn solve_by_qr(a: MatRef<f64>, b: MatRef<f64>, rcond: f64) -> Option<Mat<f64>> {
    let (n, qr) = (a.ncols(), Qr::of(by_columns(a)));
    let r = qr.r(n);
    let triangle = Triangle { matrix: r.as_ref(), is_upper: true, is_unit: false };
    let condition = one_norm(r.as_ref(), false) * inverse_norm(n, &|b, transposes| triangle.solve(b, transposes));
    // The condition number in the 2-norm may be n times that in the 1-norm, of which this is only an estimate.
    (10.0 * n as f64 * condition * rcond.max(f64::EPSILON) < 1.0).then(|| {
        let mut x = by_columns(b);
        qr.apply(x.as_mut(), true);
        x.truncate(n, b.ncols());
        triangle.solve(x.as_mut(), false);
        x
    })
}

/// b has `k` columns, and `tolerance` is rcond.
pub fn lstsq(mut call: Call) -> Result {
    let (mut a, mut b, rcond) = (call.first()?, call.second()?, call.tolerance);
    let exponent = b.bring_into(WIDE) - a.normalise();
    let by_qr = (1..=call.m).contains(&call.n).then(|| solve_by_qr(a.view(), b.view(), rcond)).flatten();
    let (x, rank) = if let Some(x) = by_qr {
        (x, call.n)
    } else {
        let mut svd = Svd::of(a.view(), ComputeSvdVectors::Thin)?;
        let (right, left) = svd.inverted(rcond);
        (product(right, product(left.transpose(), b.view()).as_ref()), left.ncols())
    };
    call.put(x.as_ref(), exponent)?;
    call.put_list(&[rank as f64], 0)
}
