//! A call's inputs and outputs. JavaScript writes and reads them in place, and they are all row-major.

use crate::failures::{Reported, not_finite};
use std::cell::RefCell;
use tilemul_linalg::matrix::Matrix;

pub type Outputs = Result<Vec<Vec<f64>>, Reported>;

thread_local! {
    pub static INPUTS: RefCell<[Vec<f64>; 2]> = const { RefCell::new([Vec::new(), Vec::new()]) };
    pub static OUTPUTS: RefCell<Vec<Vec<f64>>> = const { RefCell::new(Vec::new()) };
    /// This is an output in f32, on its way to the GPU.
    pub static NARROWED: RefCell<Vec<f32>> = const { RefCell::new(Vec::new()) };
}

/// Makes room for an input, and gives its address.
#[unsafe(no_mangle)]
extern "C" fn input(index: usize, count: usize) -> *mut f64 {
    INPUTS.with_borrow_mut(|inputs| {
        inputs[index].resize(count, 0.0);
        inputs[index].as_mut_ptr()
    })
}

#[unsafe(no_mangle)]
extern "C" fn output(index: usize) -> *const f64 {
    OUTPUTS.with_borrow(|outputs| outputs[index].as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn narrowed() -> *const f32 {
    NARROWED.with_borrow(Vec::as_ptr)
}

/// Takes an input that must be finite.
pub fn take(index: usize, rows: usize, cols: usize) -> Result<Matrix, Reported> {
    let values = INPUTS.with_borrow_mut(|inputs| std::mem::take(&mut inputs[index]));
    let transposed = Matrix { values, rows: cols, cols: rows };
    match transposed.first_not_finite() {
        None => Ok(transposed.into_transposed()),
        Some(entry) => {
            not_finite(index, entry.col, entry.row, entry.value);
            Err(Reported)
        }
    }
}

pub fn by_rows(matrix: Matrix) -> Vec<f64> {
    matrix.into_transposed().values
}

/// Keeps what a routine gives, in place of the last one's.
pub fn answer(routine: &dyn Fn() -> Outputs) {
    OUTPUTS.take();
    OUTPUTS.set(routine().unwrap_or_default());
}
