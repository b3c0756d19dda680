//! Principal components, as scikit-learn's.

use crate::call::{Call, Result, largest};
use crate::input::{Input, WIDE, by_columns, zeros};
use crate::product::product;
use crate::svd::Svd;
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::svd::ComputeSvdVectors;
use faer::{Accum, Mat, MatRef, Par};

/// These are values of `choice`. With any other, the components come from an SVD.
const BY_COVARIANCE: u32 = 1;
/// The input is then the covariance matrix, which a GPU has computed. Only the components and variances come out.
const OF_COVARIANCE: u32 = 2;

/// Takes the mean off each column, and gives it. A second pass takes off what the first one's rounding left.
fn centre(values: &mut [f64], samples: usize, features: usize) -> Vec<f64> {
    let mut mean = vec![0.0; features];
    for _ in 0..2 {
        let mut shift = vec![0.0; features];
        values.chunks(features).for_each(|row| shift.iter_mut().zip(row).for_each(|(sum, value)| *sum += value));
        shift.iter_mut().for_each(|sum| *sum /= samples as f64);
        for row in values.chunks_mut(features) {
            row.iter_mut().zip(&shift).for_each(|(value, shift)| *value -= shift);
        }
        mean.iter_mut().zip(shift).for_each(|(mean, shift)| *mean += shift);
    }
    mean
}

/// Gives the eigenvalues from the largest down, and their vectors as columns.
fn by_eigenvectors(squares: MatRef<f64>) -> Result<(Vec<f64>, Mat<f64>)> {
    let (values, vectors) = crate::eigh::of_symmetric(squares)?;
    Ok((values.iter().rev().map(|value| value.max(0.0)).collect(), by_columns(vectors.reverse_cols())))
}

/// Makes the largest entry of each column positive.
fn settle_signs(vectors: &mut Mat<f64>) {
    for col in 0..vectors.ncols() {
        let vector = vectors.col_as_slice_mut(col);
        let peak = largest(vector);
        if vector.iter().find(|value| value.abs() == peak).is_some_and(|value| *value < 0.0) {
            vector.iter_mut().for_each(|value| *value = -*value);
        }
    }
}

/// `k` is the number of components.
pub fn pca(mut call: Call) -> Result {
    let Call { m, n, k, choice, .. } = call;
    let mut data = call.first()?;
    let outer = data.bring_into(WIDE);
    let mean = if choice == OF_COVARIANCE { Vec::new() } else { centre(data.values, m, n) };
    let mut data = Input::new(0, data.values, m, n)?;
    let exponent = outer + data.normalise();
    let x = data.view();
    let (squares, mut components) = match choice {
        OF_COVARIANCE => by_eigenvectors(x)?,
        BY_COVARIANCE => {
            let (mut gram, [lower, full]) =
                (zeros(n, n), [BlockStructure::TriangularLower, BlockStructure::Rectangular]);
            matmul(gram.as_mut(), lower, Accum::Replace, x.transpose(), full, x, full, 1.0, Par::Seq);
            by_eigenvectors(gram.as_ref())?
        }
        _ => Svd::of(x, ComputeSvdVectors::Thin).map(|Svd { s, v, .. }| (s.iter().map(|it| it * it).collect(), v))?,
    };
    components.truncate(n, k);
    settle_signs(&mut components);
    call.put(components.transpose(), 0)?;
    let (divisor, power) = if choice == OF_COVARIANCE { (1, exponent) } else { (m - 1, 2 * exponent) };
    let variances: Vec<f64> = squares.iter().map(|square| square / divisor as f64).collect();
    call.put_list(&variances[..k], power)?;
    call.put_list(&[variances.iter().sum()], power)?;
    if choice != OF_COVARIANCE {
        call.put_list(&mean, outer)?;
        call.put(product(x, components.as_ref()).as_ref(), exponent)?;
    }
    Ok(())
}
