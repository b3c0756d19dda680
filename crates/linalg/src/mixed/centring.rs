//! Centres data for principal components in f32, and confirms the components that come of that.

use super::require;
use crate::failure::Result;
use crate::matrix::Matrix;
use crate::vector::{add_scaled, are_finite, dot, multiply_by, sum_of_sizes};

/// Each variance is promised to 1e-4 of itself, and several errors share that.
const TOLERANCE: f64 = 3e-5;
/// Rounding the data to f32 may move a variance that is a smaller share of the total by more than the tolerance.
const LEAST_SHARE: f64 = 1e-5;
/// Under this, the squares that make up a variance may have been flushed to zero.
const LEAST_VARIANCE: f64 = 1e-25;

pub struct Centring {
    /// This is the mean of the first rows. It takes off a common part that f32 could not hold beside the rest.
    origin: Vec<f64>,
    /// These are of the data less the origin.
    sums: Vec<f64>,
    squares: Vec<f64>,
    samples: usize,
    score_squares: Vec<f64>,
}

impl Centring {
    pub fn new(features: usize, count: usize) -> Self {
        Self {
            origin: Vec::new(),
            sums: vec![0.0; features],
            squares: vec![0.0; features],
            samples: 0,
            score_squares: vec![0.0; count],
        }
    }

    /// Takes the next rows, and writes them less the origin.
    pub fn narrow_rows(&mut self, rows: &[f64], narrowed: &mut Vec<f32>) -> Result {
        let features = self.sums.len();
        if self.origin.is_empty() {
            self.origin = vec![0.0; features];
            let share = features as f64 / rows.len() as f64;
            rows.chunks(features).for_each(|row| add_scaled(&mut self.origin, share, row));
        }
        narrowed.resize(rows.len(), 0.0);
        for (row, narrowed) in rows.chunks(features).zip(narrowed.chunks_mut(features)) {
            let totals = self.sums.iter_mut().zip(&mut self.squares);
            for (((value, origin), place), (sum, square)) in row.iter().zip(&self.origin).zip(narrowed).zip(totals) {
                let centred = value - origin;
                *sum += centred;
                *square += centred * centred;
                *place = centred as f32;
            }
        }
        self.samples += rows.len() / features;
        require(sum_of_sizes(&self.squares) < f64::from(f32::MAX))
    }

    /// Gives the mean of what was written.
    pub fn offset(&self) -> Vec<f64> {
        let mut offset = self.sums.clone();
        multiply_by(&mut offset, 1.0 / self.samples as f64);
        offset
    }

    pub fn mean(&self) -> Vec<f64> {
        let mut mean = self.offset();
        add_scaled(&mut mean, 1.0, &self.origin);
        mean
    }

    pub fn total_variance(&self) -> f64 {
        (sum_of_sizes(&self.squares) - dot(&self.sums, &self.sums) / self.samples as f64) / (self.samples - 1) as f64
    }

    /// Takes the scores of the next samples.
    pub fn add_scores(&mut self, scores: &[f64]) {
        for sample in scores.chunks(self.score_squares.len()) {
            self.score_squares.iter_mut().zip(sample).for_each(|(sum, score)| *sum += score * score);
        }
    }

    /// Takes the covariance of the scores on all components, and gives the variances if that is diagonal and falling.
    /// Unlike the data's covariance, it has each entry to f32's digits of that entry's own variances, so a component
    /// that rounding has lost shows here.
    pub fn confirm(&self, covariance: &Matrix) -> Result<Vec<f64>> {
        let mut variances = self.score_squares.clone();
        multiply_by(&mut variances, 1.0 / (self.samples - 1) as f64);
        let least = variances[variances.len() - 1];
        require(are_finite(&covariance.values) && least >= LEAST_VARIANCE.max(LEAST_SHARE * self.total_variance()))?;
        let mut ceiling = f64::INFINITY;
        let mut couplings = 0.0;
        let scales: Vec<f64> = covariance.diagonal(0, 0).iter().map(|&variance| variance.max(least)).collect();
        for (col, column) in covariance.columns().enumerate() {
            let others = column.iter().zip(&scales).take(col);
            couplings += 2.0 * others.map(|(entry, scale)| entry * entry / scale).sum::<f64>() / scales[col];
            require(variances.get(col).unwrap_or(&column[col]) * (1.0 - TOLERANCE) <= ceiling)?;
            if let Some(variance) = variances.get_mut(col) {
                ceiling = variance.min(ceiling);
                *variance = ceiling;
            }
        }
        require(couplings.sqrt() <= TOLERANCE).map(|()| variances)
    }
}
