//! Givens rotations.

use crate::matrix::Matrix;

#[derive(Clone, Copy)]
pub struct Rotation {
    pub cos: f64,
    pub sin: f64,
}

impl Rotation {
    pub const NONE: Self = Self { cos: 1.0, sin: 0.0 };

    /// Gives the rotation that turns (x, y) onto the first axis, and the length there.
    pub fn onto_axis(x: f64, y: f64) -> (Self, f64) {
        if y == 0.0 {
            return (Self::NONE, x);
        }
        // Squares this small have lost digits, and the rotation would not be orthogonal.
        const LEAST_SQUARES: f64 = 1e-290;
        const LIFT: f64 = f64::from_bits((1023 + 600) << 52);
        let lift = if x * x + y * y < LEAST_SQUARES { LIFT } else { 1.0 };
        let [x, y] = [x * lift, y * lift];
        let length = (x * x + y * y).sqrt();
        (Self { cos: x / length, sin: y / length }, length / lift)
    }

    pub fn turn(self, x: f64, y: f64) -> (f64, f64) {
        (self.cos * x + self.sin * y, self.cos * y - self.sin * x)
    }

    #[inline(never)]
    pub fn turn_columns(self, matrix: &mut Matrix, first: usize, second: usize) {
        let [xs, ys] = matrix.two_cols_mut(first, second);
        xs.iter_mut().zip(ys).for_each(|(x, y)| (*x, *y) = self.turn(*x, *y));
    }
}
