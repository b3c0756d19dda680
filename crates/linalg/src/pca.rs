//! Principal components, as scikit-learn's.

use crate::eigh::{Eigh, Wanted};
use crate::failure::Result;
use crate::lanczos::Report;
use crate::matrix::{Matrix, inverse_of};
use crate::pivoted_qr::PivotedQr;
use crate::product::{add_product, product};
use crate::qr::Householder;
use crate::scaling::{WIDE, bring_into, normalise, spread_of_columns, unscaled, unscaled_list};
use crate::svd::{Svd, Vectors};
use crate::symmetry::average;
use crate::vector::{dot, multiply_by, place_of_largest};

/// With fewer samples for each feature, the covariance matrix saves little time.
const LEAST_SAMPLES_FOR_EACH: usize = 10;
/// The covariance matrix gives each variance to about eps of the largest, so one under this share has too few digits.
const LEAST_SHARE: f64 = 1e-5;
/// Features whose exponents differ by more than this would cost the small components digits in a plain SVD.
const MOST_SPREAD: i32 = 20;
/// With this many features for each component, an iteration on the data takes less time than the covariance matrix.
const FEATURES_FOR_ITERATION: usize = 64;
/// The covariance matrix is made in strips of this many columns, which skips most of its upper triangle.
const STRIP: usize = 66;

pub struct Components {
    /// These are columns, and the largest entry of each is positive.
    pub directions: Matrix,
    pub variances: Vec<f64>,
    pub total_variance: f64,
}

pub struct Pca {
    pub components: Components,
    pub mean: Vec<f64>,
    pub scores: Matrix,
}

/// The sums of squares along some directions from the largest down, and those directions.
struct Axes(Vec<f64>, Matrix);

impl Axes {
    fn of_products(products: &Matrix, wanted: Wanted) -> Result<Self> {
        let Eigh { values, vectors } = Eigh::few(products, wanted)?;
        let falling: Vec<usize> = (0..values.len()).rev().collect();
        Ok(Self(values.iter().rev().map(|value| value.max(0.0)).collect(), vectors.pick_cols(&falling)))
    }

    fn by_covariance(x: &Matrix, wanted: Wanted) -> Result<Self> {
        let n = x.cols;
        let mut products = Matrix::zeros(n, n);
        for first in (0..n).step_by(STRIP) {
            let strip = first..n.min(first + STRIP);
            let sums = products.view_mut().get_mut(first.., strip.clone());
            add_product(sums, 1.0, x.view().get(.., first..).transpose(), x.view().get(.., strip));
        }
        (0..n).for_each(|col| (0..col).for_each(|row| products[(row, col)] = products[(col, row)]));
        Self::of_products(&products, wanted)
    }

    fn by_svd(x: &Matrix) -> Result<Self> {
        // The left vectors are not wanted, so R can stand for the samples.
        let r = Householder::of(x.clone()).r;
        let (values, directions) = if spread_of_columns(x) > MOST_SPREAD {
            let PivotedQr { r, cols, .. } = PivotedQr::of(r);
            let Svd { u, s, .. } = Svd::of_graded(&r.into_transposed())?;
            (s, u.pick_rows(&inverse_of(&cols)))
        } else {
            Svd::of(&r, Vectors::Thin).map(|svd| (svd.s, svd.v))?
        };
        Ok(Self(values.iter().map(|value| value * value).collect(), directions))
    }

    fn by_lanczos(x: &Matrix, Wanted { count, report, .. }: Wanted) -> Option<Self> {
        let Svd { s, v, .. } = Svd::by_lanczos(x, count, report)?;
        Some(Self(s.iter().map(|value| value * value).collect(), v))
    }

    /// The matrix must have been scaled to about 1.
    fn of(x: &Matrix, count: usize, report: Report) -> Result<Self> {
        let wanted = Wanted { count, is_largest: true, report };
        let is_tall = x.rows >= LEAST_SAMPLES_FOR_EACH * x.cols;
        let iterates = !is_tall || x.cols >= FEATURES_FOR_ITERATION * (count + 4);
        let quick = iterates.then(|| Self::by_lanczos(x, wanted)).flatten();
        let quick = quick.or_else(|| is_tall.then(|| Self::by_covariance(x, wanted).ok())?);
        quick
            .filter(|Self(squares, _)| squares[count - 1] >= LEAST_SHARE * squares[0])
            .map_or_else(|| Self::by_svd(x), Ok)
    }

    /// Gives the first directions, each with its largest entry positive.
    fn directions(&self, count: usize) -> Matrix {
        let mut directions = self.1.resized(self.1.rows, count);
        for col in 0..count {
            let direction = directions.col_mut(col);
            multiply_by(direction, direction[place_of_largest(direction)].signum());
        }
        directions
    }
}

impl Components {
    /// Takes rows with the sums of squares and products of so many centred samples. It leaves them scaled, and also gives
    /// their exponent, which starts as the one given.
    fn of(rows: &mut Matrix, samples: usize, exponent: i32, count: usize, report: Report) -> Result<(Self, i32)> {
        let exponent = exponent + normalise(&mut rows.values);
        let axes = Axes::of(rows, count, report)?;
        let mut squares = axes.0[..count].to_vec();
        squares.push(dot(&rows.values, &rows.values));
        squares.iter_mut().for_each(|square| *square /= (samples - 1) as f64);
        let mut variances = unscaled_list(squares, 2 * exponent)?;
        let total_variance = variances.remove(count);
        Ok((Self { directions: axes.directions(count), variances, total_variance }, exponent))
    }

    /// Takes the summaries of all the blocks of the data, one above another.
    pub fn of_summaries(mut rows: Matrix, samples: usize, count: usize, report: Report) -> Result<Self> {
        Ok(Self::of(&mut rows, samples, 0, count, report)?.0)
    }
}

/// Gives a square matrix with the same sums of squares and products as a block of rows, whose values fit f32's range.
/// If it `centres` them first, it also gives their mean.
pub fn summarise(mut rows: Matrix, centres: bool) -> (Matrix, Vec<f64>) {
    let mean = if centres { centre(&mut rows) } else { Vec::new() };
    let size = rows.cols;
    (Householder::of(rows).r.resized(size, size), mean)
}

/// Takes the mean off each column, and gives it. A second pass takes off what the first one's rounding left.
fn centre(data: &mut Matrix) -> Vec<f64> {
    let ones = vec![1.0; data.rows];
    let take_off_mean = |column: &mut [f64]| {
        let mean = dot(column, &ones) / ones.len() as f64;
        column.iter_mut().for_each(|value| *value -= mean);
        mean
    };
    (0..data.cols).map(|col| take_off_mean(data.col_mut(col)) + take_off_mean(data.col_mut(col))).collect()
}

/// The data has a row for each sample, and at least two.
pub fn pca(mut data: Matrix, count: usize, report: Report) -> Result<Pca> {
    let of_mean = bring_into(WIDE, &mut data.values);
    let mean = unscaled_list(centre(&mut data), of_mean)?;
    let samples = data.rows;
    let (components, exponent) = Components::of(&mut data, samples, of_mean, count, report)?;
    let scores = unscaled(product(data.view(), components.directions.view()), exponent)?;
    Ok(Pca { components, mean, scores })
}

/// Gives all the components for a covariance matrix that is symmetric but for rounding.
pub fn directions_of(mut covariance: Matrix) -> Result<Matrix> {
    normalise(&mut covariance.values);
    average(&mut covariance);
    Ok(Axes::of_products(&covariance, Wanted::all(covariance.cols))?.directions(covariance.cols))
}
