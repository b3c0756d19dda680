//! The step of divide and conquer that joins two decompositions, for eigenvalues and singular values alike.

use crate::matrix::Matrix;
use crate::product::product;
use crate::rotation::Rotation;
use crate::scaling::{exponent_of, scale, scaled};
use crate::secular::Secular;
use crate::sharing::{LEAST_COLS, PARTS, work_of};
use crate::vector::{largest, picked, rising_order};
use std::ops::Range;
use tilemul_team::for_each;

/// In a problem scaled to about 1, a change of this size is rounding error.
const TOLERANCE: f64 = 2.0 * f64::EPSILON;
/// The new vectors are made in panels of at most this many, which bounds their memory.
const MOST_PANEL: usize = 264;
/// Making an entry of a root's vector takes as long as this many multiply-adds.
const WORK_OF_ENTRY: usize = 24;

/// What joins the two halves, beside a vector z.
#[derive(Clone, Copy)]
pub enum Coupling {
    /// The matrix is diag(values) + weight · z zᵀ, with a positive weight and a z of about unit length.
    RankOne { weight: f64 },
    /// The matrix is diag(values), with z in place of this row. Its value is 0.
    Row(usize),
}

/// Some vectors of both halves, as columns of a larger matrix.
pub struct Basis<'a> {
    pub vectors: &'a mut Matrix,
    /// These are the rows of each half. Most columns are 0 in one of them, which the products skip.
    pub halves: [Range<usize>; 2],
    /// Whether they are left singular vectors.
    pub is_left: bool,
}

impl Basis<'_> {
    /// Replaces some columns with their combinations for each root.
    fn update(&mut self, cols: &[usize], equation: &Secular, z: &[f64]) {
        let vectors = &*self.vectors;
        let halves = self.halves.clone().map(|rows| {
            let part = |place: usize| &vectors.col(cols[place])[rows.clone()];
            let used: Vec<usize> = (0..cols.len()).filter(|&place| part(place).iter().any(|&it| it != 0.0)).collect();
            let old = Matrix::from_columns(rows.len(), used.len(), |col, old| old.copy_from_slice(part(used[col])));
            (rows, used, old)
        });
        let length = self.vectors.rows;
        let first = cols.iter().min().map_or(0, |&first| first);
        let end = cols.iter().max().map_or(0, |&last| last + 1);
        let mut block: Vec<_> = self.vectors.values[first * length..end * length].chunks_mut(length).collect();
        let mut columns: Vec<&mut [f64]> = cols.iter().map(|col| std::mem::take(&mut block[col - first])).collect();
        let work = work_of([self.halves[0].len() + WORK_OF_ENTRY, cols.len(), cols.len()]);
        let width = cols.len().div_ceil(PARTS * cols.len().div_ceil(PARTS * MOST_PANEL).max(1)).max(LEAST_COLS);
        let is_left = self.is_left;
        for_each(work, columns.chunks_mut(width).enumerate(), &|(index, panel)| {
            let write = |col, vector: &mut [f64]| equation.write_vector(index * width + col, z, is_left, vector);
            let weights = Matrix::from_columns(cols.len(), panel.len(), write);
            for (rows, used, old) in &halves {
                let new = product(old.view(), weights.pick_rows(used).view());
                panel.iter_mut().zip(new.columns()).for_each(|(column, new)| column[rows.clone()].copy_from_slice(new));
            }
        });
    }
}

/// Overwrites the halves' values and vectors with those of the whole, in no order. `first` is the column of the first.
pub fn merge(values: &mut [f64], mut z: Vec<f64>, coupling: Coupling, bases: &mut [Basis], first: usize) {
    let (size, zero) = match coupling {
        Coupling::RankOne { weight } => (weight, None),
        Coupling::Row(row) => (largest(&z), Some(row)),
    };
    if size == 0.0 {
        return;
    }
    let exponent = 1 - exponent_of(largest(values).max(size));
    scale(values, exponent);
    let weight = if zero.is_some() { 1.0 } else { scaled(size, exponent) };
    if let Some(row) = zero {
        scale(&mut z, exponent);
        z[row] = z[row].abs().max(TOLERANCE).copysign(z[row]);
    }

    // A value is final if it is hardly coupled, or if a rotation with a near neighbour can make it so.
    let mut active: Vec<usize> = zero.into_iter().collect();
    for place in rising_order(values) {
        if Some(place) == zero || weight * z[place].abs() <= TOLERANCE {
            continue;
        }
        if zero.is_some() {
            values[place] = values[place].max(TOLERANCE / 2.0);
        }
        if let Some(&before) = active.last().filter(|&&before| Some(before) != zero) {
            let (rotation, length) = Rotation::onto_axis(z[place], z[before]);
            let gap = values[place] - values[before];
            if (gap * rotation.cos * rotation.sin).abs() <= TOLERANCE {
                bases.iter_mut().for_each(|it| rotation.turn_columns(it.vectors, first + place, first + before));
                let shift = gap * rotation.sin * rotation.sin;
                values[place] -= shift;
                values[before] += shift;
                z[place] = length;
                active.pop();
            }
        }
        active.push(place);
    }

    let z = picked(&z, &active);
    let weights: Vec<f64> = z.iter().map(|z| weight * z * z).collect();
    let equation = Secular::solve(picked(values, &active), zero.is_some(), &weights);
    let z = equation.exact_vector(&z);
    let cols: Vec<usize> = active.iter().map(|place| first + place).collect();
    bases.iter_mut().for_each(|basis| basis.update(&cols, &equation, &z));
    active.iter().enumerate().for_each(|(root, &place)| values[place] = equation.value(root));
    scale(values, -exponent);
}

/// Gives the blocks into which a band matrix falls, where an entry beside the diagonal is negligible. Each is solved by
/// itself, and so at its own scale.
pub fn blocks(diagonal: &[f64], beside: &[f64]) -> Vec<Range<usize>> {
    let mut blocks = Vec::new();
    let mut start = 0;
    for end in 1..=diagonal.len() {
        let root = |at: usize| diagonal[at].abs().sqrt();
        if end == diagonal.len() || beside[end - 1].abs() <= f64::EPSILON * root(end - 1) * root(end) {
            blocks.push(start..end);
            start = end;
        }
    }
    blocks
}
