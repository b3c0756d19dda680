//! Refines solutions from f32 factors with residuals in f64, as LAPACK's dsgesv does, until each equation holds as well as
//! on the CPU.

use super::require;
use crate::check::probe;
use crate::failure::Result;
use crate::matrix::Matrix;
use crate::product::image;
use crate::solve::refinement::{allowed_error, mixture_of, worst_ratio};
use crate::symmetry::Precision;
use crate::vector::{add_scaled, are_finite, dot, dot_of_sizes, largest, sum_of_sizes};

/// An LU in f64 does no better than this backward error.
const CONVERGED: f64 = 2.0 * f64::EPSILON;
/// Past this growth of the probe, the matrix is so near to singular that the CPU must judge it.
const MOST_GROWTH: f64 = 1e10;
/// Rows whose norms are within this factor of 1 leave f64 room for every product here.
const WIDEST_SCALE: f64 = 1e120;

/// The backward errors of one measure, round by round.
#[derive(Clone, Copy)]
enum Trend {
    Falling(f64),
    Settled,
}

impl Trend {
    const START: Self = Self::Falling(f64::INFINITY);

    /// Returns whether it has settled. One that stalls must be as small as the residual's own rounding.
    fn note(&mut self, error: f64, size: usize) -> Result<bool> {
        if let Self::Falling(earlier) = *self {
            let has_stalled = error > earlier / 2.0;
            require(!has_stalled || error <= allowed_error(size))?;
            *self = if has_stalled || error <= CONVERGED { Self::Settled } else { Self::Falling(error) };
        }
        Ok(matches!(self, Self::Settled))
    }
}

/// Compares A p with Aᵀ p for a probe p, which needs only the rows.
struct Symmetry {
    probe: Vec<f64>,
    gaps: Vec<f64>,
    allowed: Vec<f64>,
}

pub struct Refinement {
    /// The last column is a probe. A singular matrix can have exact solutions for the others, but has none for that.
    b: Matrix,
    x: Matrix,
    residuals: Matrix,
    row_norms: Vec<f64>,
    /// Each column's residual was divided by this.
    scales: Vec<f64>,
    by_norm: Vec<Trend>,
    by_row: Trend,
    /// These are |x| and then |A| |x|, for a mixture of the solutions.
    solution_sizes: Vec<f64>,
    term_sizes: Vec<f64>,
    symmetry: Option<Symmetry>,
}

impl Refinement {
    pub fn new(b: &Matrix) -> Self {
        let cols = b.cols + 1;
        Self {
            b: b.resized(b.rows, cols),
            x: Matrix::zeros(b.rows, cols),
            residuals: Matrix::default(),
            row_norms: Vec::new(),
            scales: vec![0.0; cols],
            by_norm: vec![Trend::START; cols],
            by_row: Trend::START,
            solution_sizes: Vec::new(),
            term_sizes: Vec::new(),
            symmetry: None,
        }
    }

    /// Has the rows checked for symmetry as they pass.
    pub fn expect_definite(&mut self, diagonal: &[f64], precision: Precision) {
        let probe = probe(diagonal.len()).iter().zip(diagonal).map(|(value, entry)| value / entry.sqrt()).collect();
        let allowed = diagonal.iter().map(|entry| precision.tolerance() * entry.sqrt()).collect();
        self.symmetry = Some(Symmetry { probe, gaps: vec![0.0; diagonal.len()], allowed });
    }

    /// Takes the next rows of A, and writes each divided by its 1-norm, so that f32 holds it.
    pub fn narrow_rows(&mut self, rows: &[f64], narrowed: &mut Vec<f32>) -> Result {
        for row in rows.chunks(self.b.rows) {
            let norm = sum_of_sizes(row);
            require(norm < WIDEST_SCALE && norm > 1.0 / WIDEST_SCALE)?;
            narrowed.extend(row.iter().map(|value| (value * norm.recip()) as f32));
            if let Some(Symmetry { probe, gaps, .. }) = &mut self.symmetry {
                gaps[self.row_norms.len()] -= dot(row, probe);
                add_scaled(gaps, probe[self.row_norms.len()], row);
            }
            self.row_norms.push(norm);
        }
        if self.row_norms.len() == self.b.rows { self.start() } else { Ok(()) }
    }

    fn start(&mut self) -> Result {
        if let Some(Symmetry { gaps, allowed, .. }) = &self.symmetry {
            require(gaps.iter().zip(allowed).all(|(gap, allowed)| gap.abs() <= *allowed))?;
        }
        let (n, last) = (self.b.rows, self.b.cols - 1);
        let column = self.b.col_mut(last).iter_mut().zip(&self.row_norms);
        column.zip(probe(n)).for_each(|((entry, norm), value)| *entry = norm * value);
        self.residuals = self.b.clone();
        Ok(())
    }

    fn by_row_norms(&self, column: &[f64]) -> Vec<f64> {
        column.iter().zip(&self.row_norms).map(|(value, norm)| value / norm).collect()
    }

    /// Writes the right-hand sides for the factors, row by row.
    pub fn narrow_residuals(&mut self, narrowed: &mut Vec<f32>) -> Result {
        require(are_finite(&self.residuals.values))?;
        let cols = self.b.cols;
        narrowed.resize(self.b.values.len(), 0.0);
        for col in 0..cols {
            let column = self.by_row_norms(self.residuals.col(col));
            self.scales[col] = largest(&column).max(f64::MIN_POSITIVE);
            let places = narrowed[col..].iter_mut().step_by(cols);
            places.zip(column).for_each(|(place, value)| *place = (value / self.scales[col]) as f32);
        }
        Ok(())
    }

    /// Takes the factors' solutions for those, and gives the solutions so far.
    pub fn correct(&mut self, corrections: &Matrix) -> &Matrix {
        (0..self.x.cols).for_each(|col| add_scaled(self.x.col_mut(col), self.scales[col], corrections.col(col)));
        &self.x
    }

    /// Takes A x, and returns whether the residuals are as small as the norms allow. If so, the rows come again.
    pub fn judge_norms(&mut self, products: &Matrix) -> Result<bool> {
        self.residuals.values.copy_from_slice(&self.b.values);
        add_scaled(&mut self.residuals.values, -1.0, &products.values);
        require(are_finite(&self.residuals.values) && largest(self.x.col(self.x.cols - 1)) <= MOST_GROWTH)?;
        let mut is_settled = true;
        for col in 0..self.x.cols {
            let residual = largest(&self.by_row_norms(self.residuals.col(col)));
            let error = if residual == 0.0 { 0.0 } else { residual / (2.0 * largest(self.x.col(col))) };
            is_settled &= self.by_norm[col].note(error, self.x.rows)?;
        }
        self.solution_sizes = self.x.sizes_times(&self.mixture());
        self.term_sizes.clear();
        Ok(is_settled)
    }

    /// The probe is left out, since its terms would hide those of a solution with small entries.
    fn mixture(&self) -> Vec<f64> {
        let mut weights = mixture_of(&self.x);
        weights[self.x.cols - 1] = 0.0;
        weights
    }

    pub fn measure_rows(&mut self, rows: &[f64]) {
        self.term_sizes.extend(rows.chunks(self.b.rows).map(|row| dot_of_sizes(row, &self.solution_sizes)));
    }

    /// Gives the solutions once each equation holds to the rounding of its own terms.
    pub fn judge_rows(&mut self) -> Result<Option<Matrix>> {
        let weights = self.mixture();
        add_scaled(&mut self.term_sizes, 1.0, &self.b.sizes_times(&weights));
        let error = worst_ratio(&image(self.residuals.view(), &weights), &self.term_sizes);
        Ok(self.by_row.note(error, self.x.rows)?.then(|| self.x.resized(self.x.rows, self.x.cols - 1)))
    }
}
