//! A dense matrix. faer's own pads each column to 64 bytes, which can make a wide one eight times as large.

use crate::failure::{Entry, Failure, Result};
use crate::sharing::{by_stretches, listed, pass};
use crate::vector::{add_scaled_sizes, are_finite, larger, sum_of_sizes};
use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::{MatMut, MatRef};
use std::mem::MaybeUninit;
use std::ops::{Index, IndexMut};
use tilemul_team::threads;

#[derive(Debug, Default)]
pub struct Matrix {
    /// These are the columns, one after another.
    pub values: Vec<f64>,
    pub rows: usize,
    pub cols: usize,
}

/// A new matrix is made in strips of at least so many columns and values, which stay in the cache while they are filled.
const STRIP_COLS: usize = 16;
const STRIP_VALUES: usize = 4096;

impl Clone for Matrix {
    #[inline(never)]
    fn clone(&self) -> Self {
        if threads(pass(self.values.len())) == 1 {
            return Self { values: self.values.clone(), ..*self };
        }
        self.resized(self.rows, self.cols)
    }
}

impl Matrix {
    #[inline(never)]
    pub fn zeros(rows: usize, cols: usize) -> Self {
        if threads(pass(rows * cols)) == 1 {
            return Self { values: vec![0.0; rows * cols], rows, cols };
        }
        Self::in_strips(rows, cols, &|_, _| {})
    }

    /// `fill` takes the number of a column, and the values of a strip that starts there, which are zeros.
    #[inline(never)]
    fn in_strips(rows: usize, cols: usize, fill: &(dyn Fn(usize, &mut [f64]) + Sync)) -> Self {
        let count = rows * cols;
        if count <= STRIP_VALUES {
            let mut values = vec![0.0; count];
            fill(0, &mut values);
            return Self { values, rows, cols };
        }
        let mut values = Vec::with_capacity(count);
        let width = STRIP_COLS.max(STRIP_VALUES / rows);
        by_stretches(pass(count), &mut values.spare_capacity_mut()[..count], rows, &|first, stretch| {
            for (strip, first) in stretch.chunks_mut(width * rows).zip((first..).step_by(width)) {
                strip.fill(MaybeUninit::new(0.0));
                // SAFETY: every value has just been written.
                fill(first, unsafe { &mut *(std::ptr::from_mut(strip) as *mut [f64]) });
            }
        });
        // SAFETY: the strips cover all the values.
        unsafe { values.set_len(count) };
        Self { values, rows, cols }
    }

    /// `fill` takes the number of a column and its values, which are zeros.
    #[inline(always)]
    pub(crate) fn from_columns(rows: usize, cols: usize, fill: impl Fn(usize, &mut [f64]) + Sync) -> Self {
        Self::in_strips(rows, cols, &|first, strip| {
            strip.chunks_mut(rows.max(1)).zip(first..).for_each(|(column, col)| fill(col, column));
        })
    }

    /// Gives each column to a function, with its number.
    #[inline(always)]
    pub(crate) fn change_columns(&mut self, change: impl Fn(usize, &mut [f64]) + Sync) {
        let rows = self.rows.max(1);
        by_stretches(pass(self.values.len()), &mut self.values, rows, &|first, stretch| {
            stretch.chunks_mut(rows).zip(first..).for_each(|(column, col)| change(col, column));
        });
    }

    /// Gives a function's value for each column.
    #[inline(always)]
    pub(crate) fn of_each_column(&self, value: fn(&[f64]) -> f64) -> impl Iterator<Item = f64> {
        listed(pass(self.values.len()), self.cols, move |col| value(self.col(col)))
    }

    /// Has `fold` take each column in turn into a list with a value for each row. It may be given only some of the rows.
    #[inline(always)]
    pub(crate) fn fold_columns(&self, list: &mut [f64], fold: impl Fn(&mut [f64], usize, &[f64]) + Sync) {
        by_stretches(pass(self.values.len()), list, 1, &|top, own| {
            (0..self.cols).for_each(|col| fold(own, col, &self.col(col)[top..]));
        });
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
        Self::in_strips(rows, cols, &|left, strip| {
            for top in (0..rows).step_by(SIDE) {
                for (column, col) in strip.chunks_mut(rows.max(1)).zip(left..) {
                    for (value, row) in column[top..].iter_mut().zip(top..top + SIDE) {
                        // SAFETY: the copy has this place, and so the original does.
                        *value = unsafe { *from.get_unchecked(row, col) };
                    }
                }
            }
        })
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

    pub fn four_cols_mut(&mut self) -> [&mut [f64]; 4] {
        let (left, right) = self.values.split_at_mut(2 * self.rows);
        let [(a, b), (c, d)] = [left, right].map(|half| half.split_at_mut(self.rows));
        [a, b, c, d]
    }

    pub fn columns(&self) -> impl Iterator<Item = &[f64]> {
        (0..self.cols).map(|col| self.col(col))
    }

    #[inline(never)]
    pub fn pick_cols(&self, cols: &[usize]) -> Self {
        Self::from_columns(self.rows, cols.len(), |col, column| column.copy_from_slice(self.col(cols[col])))
    }

    #[inline(never)]
    pub fn pick_rows(&self, rows: &[usize]) -> Self {
        Self::from_columns(rows.len(), self.cols, |col, column| {
            let source = self.col(col);
            column.iter_mut().zip(rows).for_each(|(value, &row)| *value = source[row]);
        })
    }

    pub fn append(&mut self, columns: &Self) {
        self.values.extend_from_slice(&columns.values);
        self.cols += columns.cols;
    }

    /// Cuts rows and columns off the end, or adds zeros there.
    #[inline(never)]
    pub fn resized(&self, rows: usize, cols: usize) -> Self {
        let kept = rows.min(self.rows);
        Self::from_columns(rows, cols, |col, column| {
            if col < self.cols {
                column[..kept].copy_from_slice(&self.col(col)[..kept]);
            }
        })
    }

    pub fn clear_above_diagonal(&mut self) {
        self.change_columns(|col, column| column.iter_mut().take(col).for_each(|value| *value = 0.0));
    }

    pub fn clear_below_diagonal(&mut self) {
        self.change_columns(|col, column| column.iter_mut().skip(col + 1).for_each(|value| *value = 0.0));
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
        self.add_sizes_times(&mut sizes, x);
        sizes
    }

    #[inline(never)]
    pub(crate) fn add_sizes_times(&self, sizes: &mut [f64], x: &[f64]) {
        self.fold_columns(sizes, |sizes, col, column| add_scaled_sizes(sizes, x[col].abs(), column));
    }

    #[inline(never)]
    pub fn one_norm(&self) -> f64 {
        self.of_each_column(sum_of_sizes).fold(0.0, larger)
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
