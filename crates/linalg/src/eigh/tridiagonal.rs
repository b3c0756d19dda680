//! Two ways to the eigenvalues and eigenvectors of a symmetric tridiagonal matrix.

use crate::matrix::Matrix;
use crate::merge::{Basis, Coupling, blocks, merge};
use crate::rotation::Rotation;
use crate::scaling::NEGLIGIBLE;
use std::ops::Range;

/// A value takes two or three sweeps.
const MOST_SWEEPS: usize = 60;

/// The matrix must have been scaled to about 1.
pub struct Tridiagonal {
    /// This ends up as the eigenvalues, in no order.
    pub diagonal: Vec<f64>,
    pub beside: Vec<f64>,
    /// This starts as the identity.
    pub vectors: Matrix,
}

impl Tridiagonal {
    /// Cuppen's divide and conquer, whose work is mostly products.
    pub fn divide(&mut self) -> Option<()> {
        blocks(&self.diagonal, &self.beside).into_iter().for_each(|block| self.divide_block(block));
        Some(())
    }

    fn divide_block(&mut self, block: Range<usize>) {
        if block.len() < 2 {
            return;
        }
        let middle = block.start + block.len() / 2;
        let link = self.beside[middle - 1];
        self.diagonal[middle - 1] -= link.abs();
        self.diagonal[middle] -= link.abs();
        let halves = [block.start..middle, middle..block.end];
        halves.iter().for_each(|half| self.divide_block(half.clone()));
        let entry = |col| self.vectors[(middle - 1, col)] + link.signum() * self.vectors[(middle, col)];
        let z = block.clone().map(entry).collect();
        let basis = Basis { vectors: &mut self.vectors, halves, is_left: false };
        merge(
            &mut self.diagonal[block.clone()],
            z,
            Coupling::RankOne { weight: link.abs() },
            &mut [basis],
            block.start,
        );
    }

    /// QR iteration with Wilkinson's shift, which is all rotations.
    pub fn iterate(&mut self) -> Option<()> {
        for last in (1..self.diagonal.len()).rev() {
            for sweeps in 0.. {
                let is_split = |&at: &usize| {
                    let scale = self.diagonal[at - 1].abs() + self.diagonal[at].abs();
                    self.beside[at - 1].abs() <= 0.5 * f64::EPSILON * scale + NEGLIGIBLE
                };
                let first = (1..=last).rev().find(is_split).unwrap_or(0);
                if first > 0 {
                    self.beside[first - 1] = 0.0;
                }
                match sweeps {
                    _ if first == last => break,
                    MOST_SWEEPS => return None,
                    _ => self.sweep(first, last),
                }
            }
        }
        Some(())
    }

    fn sweep(&mut self, first: usize, last: usize) {
        let Self { diagonal, beside, vectors } = self;
        let half_gap = (diagonal[last - 1] - diagonal[last]) / 2.0;
        let square = beside[last - 1] * beside[last - 1];
        let shift = diagonal[last] - square / (half_gap + (half_gap * half_gap + square).sqrt().copysign(half_gap));
        let mut head = diagonal[first] - shift;
        let mut bulge = beside[first];
        for at in first..last {
            let (rotation, length) = Rotation::onto_axis(head, bulge);
            if at > first {
                beside[at - 1] = length;
            }
            let Rotation { cos, sin } = rotation;
            let mixed = sin * (diagonal[at + 1] - diagonal[at]) + 2.0 * cos * beside[at];
            diagonal[at] += sin * mixed;
            diagonal[at + 1] -= sin * mixed;
            beside[at] = cos * mixed - beside[at];
            head = beside[at];
            if at + 1 < last {
                bulge = sin * beside[at + 1];
                beside[at + 1] *= cos;
            }
            rotation.turn_columns(vectors, at, at + 1);
        }
    }
}
