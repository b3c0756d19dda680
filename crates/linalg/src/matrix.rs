//! A dense matrix. faer's own pads each column to 64 bytes, which can make a wide one eight times as large.

use crate::failure::{Entry, Failure, Result};
use crate::vector::{add_scaled_sizes, are_finite, larger, sum_of_sizes};
use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::{MatMut, MatRef};
use std::ops::{Index, IndexMut};

#[derive(Debug, Default)]
pub struct Matrix {
    /// These are the columns, one after another.
    pub values: Vec<f64>,
    pub rows: usize,
    pub cols: usize,
}

impl Clone for Matrix {
    #[inline(never)]
    fn clone(&self) -> Self {
        Self { values: self.values.clone(), ..*self }
    }
}

impl Matrix {
    #[inline(never)]
    pub fn zeros(rows: usize, cols: usize) -> Self {
        Self { values: vec![0.0; rows * cols], rows, cols }
    }

    #[inline(never)]
    pub fn identity(rows: usize, cols: usize) -> Self {
        let mut matrix = Self::zeros(rows, cols);
        (0..rows.min(cols)).for_each(|at| matrix[(at, at)] = 1.0);
        matrix
    }

    pub fn column(values: Vec<f64>) -> Self {
        Self { rows: values.len(), cols: 1, values }
    }

    /// Copies in small squares, so that a transposition stays in the cache.
    #[inline(never)]
    pub fn copy_of(from: MatRef<f64>) -> Self {
        const SIDE: usize = 16;
        let (rows, cols) = from.shape();
        let mut copy = Self::zeros(rows, cols);
        for left in (0..cols).step_by(SIDE) {
            for top in (0..rows).step_by(SIDE) {
                for col in left..cols.min(left + SIDE) {
                    for (value, row) in copy.col_mut(col)[top..].iter_mut().zip(top..top + SIDE) {
                        // SAFETY: the copy has this place, and so the original does.
                        *value = unsafe { *from.get_unchecked(row, col) };
                    }
                }
            }
        }
        copy
    }

    pub fn transposed(&self) -> Self {
        Self::copy_of(self.view().transpose())
    }

    /// Frees the original as soon as it can.
    #[inline(never)]
    pub fn into_transposed(self) -> Self {
        if self.rows.min(self.cols) > 1 { self.transposed() } else { Self { rows: self.cols, cols: self.rows, ..self } }
    }

    pub fn view(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.values, self.rows, self.cols)
    }

    pub fn view_mut(&mut self) -> MatMut<'_, f64> {
        MatMut::from_column_major_slice_mut(&mut self.values, self.rows, self.cols)
    }

    pub fn col(&self, col: usize) -> &[f64] {
        &self.values[col * self.rows..][..self.rows]
    }

    pub fn col_mut(&mut self, col: usize) -> &mut [f64] {
        &mut self.values[col * self.rows..][..self.rows]
    }

    pub fn two_cols_mut(&mut self, one: usize, other: usize) -> [&mut [f64]; 2] {
        let ranges = [one, other].map(|col| col * self.rows..(col + 1) * self.rows);
        self.values.get_disjoint_mut(ranges).expect("the columns are two of this matrix")
    }

    pub fn columns(&self) -> impl Iterator<Item = &[f64]> {
        (0..self.cols).map(|col| self.col(col))
    }

    #[inline(never)]
    pub fn pick_cols(&self, cols: &[usize]) -> Self {
        let mut values = Vec::with_capacity(self.rows * cols.len());
        cols.iter().for_each(|&col| values.extend_from_slice(self.col(col)));
        Self { values, rows: self.rows, cols: cols.len() }
    }

    #[inline(never)]
    pub fn pick_rows(&self, rows: &[usize]) -> Self {
        let mut values = Vec::with_capacity(rows.len() * self.cols);
        self.columns().for_each(|column| values.extend(rows.iter().map(|&row| column[row])));
        Self { values, rows: rows.len(), cols: self.cols }
    }

    pub fn append(&mut self, columns: &Self) {
        self.values.extend_from_slice(&columns.values);
        self.cols += columns.cols;
    }

    /// Cuts rows and columns off the end, or adds zeros there.
    #[inline(never)]
    pub fn resized(&self, rows: usize, cols: usize) -> Self {
        let mut result = Self::zeros(rows, cols);
        let kept = rows.min(self.rows);
        (0..cols.min(self.cols)).for_each(|col| result.col_mut(col)[..kept].copy_from_slice(&self.col(col)[..kept]));
        result
    }

    pub fn clear_above_diagonal(&mut self) {
        let rows = self.rows;
        (0..self.cols).for_each(|col| self.col_mut(col)[..col.min(rows)].fill(0.0));
    }

    pub fn clear_below_diagonal(&mut self) {
        (0..self.cols.min(self.rows)).for_each(|col| self.col_mut(col)[col + 1..].fill(0.0));
    }

    /// Gives the diagonal that starts at a place.
    #[inline(never)]
    pub fn diagonal(&self, row: usize, col: usize) -> Vec<f64> {
        (row..self.rows).zip(col..self.cols).map(|place| self[place]).collect()
    }

    pub fn entry(&self, row: usize, col: usize) -> Entry {
        Entry { row, col, value: self[(row, col)] }
    }

    pub fn first_not_finite(&self) -> Option<Entry> {
        let at = if are_finite(&self.values) { None } else { self.values.iter().position(|it| !it.is_finite()) }?;
        Some(self.entry(at % self.rows, at / self.rows))
    }

    #[inline(never)]
    pub fn unless_overflowed(self) -> Result<Self> {
        if are_finite(&self.values) { Ok(self) } else { Err(Failure::Overflow) }
    }

    /// Gives |A| |x|.
    #[inline(never)]
    pub fn sizes_times(&self, x: &[f64]) -> Vec<f64> {
        let mut sizes = vec![0.0; self.rows];
        self.columns().zip(x).for_each(|(column, value)| add_scaled_sizes(&mut sizes, value.abs(), column));
        sizes
    }

    #[inline(never)]
    pub fn one_norm(&self) -> f64 {
        self.columns().map(sum_of_sizes).fold(0.0, larger)
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;

    fn index(&self, (row, col): (usize, usize)) -> &f64 {
        &self.values[col * self.rows + row]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    fn index_mut(&mut self, (row, col): (usize, usize)) -> &mut f64 {
        &mut self.values[col * self.rows + row]
    }
}

/// The view's columns must have no gaps.
pub fn col_of<'a>(matrix: MatRef<'a, f64>, col: usize) -> &'a [f64] {
    matrix.col(col).try_as_col_major().expect("the view is column-major").as_slice()
}

pub fn col_of_mut<'a>(matrix: &'a mut MatMut<f64>, col: usize) -> &'a mut [f64] {
    matrix.as_mut().col_mut(col).try_as_col_major_mut().expect("the view is column-major").as_slice_mut()
}

#[inline(never)]
pub fn inverse_of(permutation: &[usize]) -> Vec<usize> {
    let mut inverse = vec![0; permutation.len()];
    permutation.iter().enumerate().for_each(|(place, &source)| inverse[source] = place);
    inverse
}

pub fn with_scratch<T>(size: StackReq, work: impl FnOnce(&mut MemStack) -> T) -> T {
    work(MemStack::new(&mut MemBuffer::new(size)))
}
