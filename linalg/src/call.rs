//! What a routine is given, and how it can fail. JavaScript has checked the shapes, and words the errors.

use crate::input::Input;
use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::{MatMut, MatRef};
use std::arch::wasm32::{
    f64x2, f64x2_abs, f64x2_extract_lane, f64x2_ne, f64x2_pmax, f64x2_splat, v128_any_true, v128_or,
};

pub type Result<T = ()> = std::result::Result<T, Failure>;

pub enum Failure {
    /// This holds the input's number, the row and the column.
    NotFinite([usize; 3]),
    NotSymmetric([usize; 2]),
    NotTriangular([usize; 2]),
    /// This holds the estimated condition number.
    Singular(f64),
    /// This holds the row whose pivot was not positive.
    NotPositiveDefinite(usize),
    NoConvergence,
    Overflow,
}

impl Failure {
    /// `src/js/linalg/failures.ts` reads these.
    pub fn encode(self) -> (u32, [f64; 3]) {
        match self {
            Self::NotFinite(place) => (1, place.map(|it| it as f64)),
            Self::NotSymmetric([row, col]) => (2, [0.0, row as f64, col as f64]),
            Self::NotTriangular([row, col]) => (3, [0.0, row as f64, col as f64]),
            Self::Singular(condition) => (4, [condition, 0.0, 0.0]),
            Self::NotPositiveDefinite(row) => (5, [0.0, row as f64, 0.0]),
            Self::NoConvergence => (6, [0.0; 3]),
            Self::Overflow => (7, [0.0; 3]),
        }
    }
}

/// The first input is m × n. Each routine says what `k`, `choice` and `tolerance` mean to it.
pub struct Call<'a> {
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub choice: u32,
    pub tolerance: f64,
    pub inputs: &'a mut [f64],
    pub outputs: &'a mut [f64],
}

fn split_off<'a>(values: &mut &'a mut [f64], count: usize) -> &'a mut [f64] {
    values.split_off_mut(..count).expect("the caller has made room")
}

impl<'a> Call<'a> {
    /// Takes the next input as it is.
    pub fn unchecked(&mut self, rows: usize, cols: usize) -> MatRef<'a, f64> {
        MatRef::from_row_major_slice(split_off(&mut self.inputs, rows * cols), rows, cols)
    }

    pub fn first(&mut self) -> Result<Input<'a>> {
        Input::new(0, split_off(&mut self.inputs, self.m * self.n), self.m, self.n)
    }

    /// Takes the right-hand sides, which are m × k.
    pub fn second(&mut self) -> Result<Input<'a>> {
        Input::new(1, split_off(&mut self.inputs, self.m * self.k), self.m, self.k)
    }

    /// Takes the next output, which holds whatever the last call left there.
    pub fn output(&mut self, rows: usize, cols: usize) -> MatMut<'a, f64> {
        MatMut::from_row_major_slice_mut(split_off(&mut self.outputs, rows * cols), rows, cols)
    }

    /// Fills the next output with a matrix times 2 to a power.
    pub fn put(&mut self, matrix: MatRef<f64>, exponent: i32) -> Result {
        let (rows, cols) = matrix.shape();
        let values = split_off(&mut self.outputs, rows * cols);
        copy(MatMut::from_row_major_slice_mut(values, rows, cols), matrix);
        scale(values, exponent);
        if largest(values).is_finite() { Ok(()) } else { Err(Failure::Overflow) }
    }

    pub fn put_list(&mut self, values: &[f64], exponent: i32) -> Result {
        self.put(MatRef::from_row_major_slice(values, 1, values.len()), exponent)
    }
}

/// Copies in small squares, so that a transposition stays in the cache.
#[inline(never)]
pub fn copy(mut to: MatMut<f64>, from: MatRef<f64>) {
    const SIDE: usize = 16;
    let (rows, cols) = from.shape();
    assert!(to.shape() == (rows, cols));
    for top in (0..rows).step_by(SIDE) {
        for left in (0..cols).step_by(SIDE) {
            for row in top..rows.min(top + SIDE) {
                for col in left..cols.min(left + SIDE) {
                    // SAFETY: the place is inside both matrices.
                    unsafe { *to.as_mut().get_mut_unchecked(row, col) = *from.get_unchecked(row, col) };
                }
            }
        }
    }
}

/// Gives the largest size among some values, or NaN if there is one.
#[inline(never)]
pub fn largest(values: &[f64]) -> f64 {
    let (pairs, rest) = values.as_chunks();
    let last = [rest.first().copied().unwrap_or(0.0), 0.0];
    let (mut peaks, mut nans) = (f64x2_splat(0.0), f64x2_splat(0.0));
    let mut take = |&[one, other]: &[f64; 2]| {
        let sizes = f64x2_abs(f64x2(one, other));
        (peaks, nans) = (f64x2_pmax(peaks, sizes), v128_or(nans, f64x2_ne(sizes, sizes)));
    };
    pairs.iter().for_each(&mut take);
    take(&last);
    if v128_any_true(nans) { f64::NAN } else { f64x2_extract_lane::<0>(peaks).max(f64x2_extract_lane::<1>(peaks)) }
}

pub fn scale(values: &mut [f64], exponent: i32) {
    match exponent {
        0 => {}
        -1000..=1000 => {
            let factor = libm::scalbn(1.0, exponent);
            values.iter_mut().for_each(|value| *value *= factor);
        }
        _ => values.iter_mut().for_each(|value| *value = libm::scalbn(*value, exponent)),
    }
}

pub fn with_scratch<T>(size: StackReq, work: impl FnOnce(&mut MemStack) -> T) -> T {
    work(MemStack::new(&mut MemBuffer::try_new(size).unwrap_or_else(|_| crate::allocator::note_refusal())))
}
