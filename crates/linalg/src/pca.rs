//! Principal components, as scikit-learn's.

use crate::eigh::Eigh;
use crate::failure::Result;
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

/// The sums of squares along all directions from the largest down, and those directions.
struct Axes(Vec<f64>, Matrix);

impl Axes {
    fn of_products(products: &Matrix) -> Result<Self> {
        let Eigh { values, vectors } = Eigh::of(products)?;
        let falling: Vec<usize> = (0..values.len()).rev().collect();
        Ok(Self(values.iter().rev().map(|value| value.max(0.0)).collect(), vectors.pick_cols(&falling)))
    }

    fn by_covariance(x: &Matrix) -> Result<Self> {
        let n = x.cols;
        let mut products = Matrix::zeros(n, n);
        for first in (0..n).step_by(STRIP) {
            let strip = first..n.min(first + STRIP);
            let sums = products.view_mut().get_mut(first.., strip.clone());
            add_product(sums, 1.0, x.view().get(.., first..).transpose(), x.view().get(.., strip));
        }
        (0..n).for_each(|col| (0..col).for_each(|row| products[(row, col)] = products[(col, row)]));
        Self::of_products(&products)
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

    /// `exponent` is the scale of the squares.
    fn into_components(self, count: usize, divisor: f64, exponent: i32) -> Result<Components> {
        let Self(mut squares, directions) = self;
        let mut directions = directions.resized(directions.rows, count);
        for col in 0..count {
            let direction = directions.col_mut(col);
            multiply_by(direction, direction[place_of_largest(direction)].signum());
        }
        let total = squares.iter().sum();
        squares.truncate(count);
        squares.push(total);
        let mut variances = unscaled_list(squares.iter().map(|square| square / divisor).collect(), exponent)?;
        let total_variance = variances.remove(count);
        Ok(Components { directions, variances, total_variance })
    }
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
pub fn pca(mut data: Matrix, count: usize) -> Result<Pca> {
    let of_mean = bring_into(WIDE, &mut data.values);
    let mean = unscaled_list(centre(&mut data), of_mean)?;
    let exponent = of_mean + normalise(&mut data.values);
    let quick = (data.rows >= LEAST_SAMPLES_FOR_EACH * data.cols).then(|| Axes::by_covariance(&data).ok()).flatten();
    let axes = match quick.filter(|Axes(squares, _)| squares[count - 1] >= LEAST_SHARE * squares[0]) {
        Some(axes) => axes,
        None => Axes::by_svd(&data)?,
    };
    let components = axes.into_components(count, (data.rows - 1) as f64, 2 * exponent)?;
    let scores = unscaled(product(data.view(), components.directions.view()), exponent)?;
    Ok(Pca { components, mean, scores })
}

/// Gives all the components for a covariance matrix that is symmetric but for rounding.
pub fn directions_of(mut covariance: Matrix) -> Result<Matrix> {
    let exponent = normalise(&mut covariance.values);
    average(&mut covariance);
    Ok(Axes::of_products(&covariance)?.into_components(covariance.cols, 1.0, exponent)?.directions)
}
