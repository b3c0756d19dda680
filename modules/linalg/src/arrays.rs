//! A call's inputs and outputs. JavaScript writes and reads them in place, and they are all row-major. In a batch, each
//! holds its matrices one after another.

use crate::failures::{Reported, in_input, in_matrix, not_finite};
use std::cell::{Cell, RefCell};
use std::sync::{Mutex, MutexGuard};
use tilemul_linalg::matrix::Matrix;

pub type Outputs = Result<Vec<Vec<f64>>, Reported>;

/// These two are not a thread's own, since in shared memory the page's thread writes and reads them.
static INPUTS: Mutex<[Vec<f64>; 3]> = Mutex::new([const { Vec::new() }; 3]);
static OUTPUTS: Mutex<Vec<Vec<f64>>> = Mutex::new(Vec::new());

thread_local! {
    /// This is an output in f32, on its way to the GPU.
    pub static NARROWED: RefCell<Vec<f32>> = const { RefCell::new(Vec::new()) };
    static BATCH: Cell<usize> = const { Cell::new(1) };
    /// This is the number of the matrix in hand.
    static TURN: Cell<usize> = const { Cell::new(0) };
}

/// Threads take turns with the module's state, so none ever waits here.
pub fn locked<T>(state: &'static Mutex<T>) -> MutexGuard<'static, T> {
    let Ok(guard) = state.try_lock() else { unreachable!("nothing else has it") };
    guard
}

pub fn inputs() -> MutexGuard<'static, [Vec<f64>; 3]> {
    locked(&INPUTS)
}

pub fn outputs() -> MutexGuard<'static, Vec<Vec<f64>>> {
    locked(&OUTPUTS)
}

/// Makes room for an input, and gives its address. The caller must write every value.
#[unsafe(no_mangle)]
extern "C" fn input(index: usize, count: usize) -> *mut f64 {
    let input = &mut inputs()[index];
    input.clear();
    input.reserve_exact(count);
    // Zeros would cost the page's thread a further pass, in one piece.
    // SAFETY: JavaScript writes the values before any routine reads them.
    unsafe { input.set_len(count) };
    input.as_mut_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn output(index: usize) -> *const f64 {
    outputs()[index].as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn narrowed() -> *const f32 {
    NARROWED.with_borrow(Vec::as_ptr)
}

/// Has the next routine run on this many matrices.
#[unsafe(no_mangle)]
extern "C" fn batch(count: usize) {
    BATCH.set(count);
}

/// Gives the values of the matrix in hand. An input that holds only one is shared by the whole batch.
pub fn in_hand(input: &[f64], count: usize) -> &[f64] {
    if input.len() == count { input } else { &input[TURN.get() * count..][..count] }
}

/// Takes the transpose of an input that must be finite, which is that input as it lies.
#[inline(never)]
pub fn take_transposed(index: usize, rows: usize, cols: usize) -> Result<Matrix, Reported> {
    let values = match BATCH.get() {
        1 => std::mem::take(&mut inputs()[index]),
        _ => in_hand(&inputs()[index], rows * cols).to_vec(),
    };
    let transposed = Matrix { values, rows: cols, cols: rows };
    let Some(entry) = transposed.first_not_finite() else { return Ok(transposed) };
    not_finite(entry.col, entry.row, entry.value);
    in_input(index);
    Err(Reported)
}

#[inline(never)]
pub fn take(index: usize, rows: usize, cols: usize) -> Result<Matrix, Reported> {
    take_transposed(index, rows, cols).map(Matrix::into_transposed)
}

#[inline(never)]
pub fn by_rows(matrix: Matrix) -> Vec<f64> {
    matrix.into_transposed().values
}

/// Keeps what a routine gives, in place of the last one's.
pub fn answer(routine: &dyn Fn() -> Outputs) {
    outputs().clear();
    let mut results: Vec<Vec<f64>> = Vec::new();
    for turn in 0..BATCH.get() {
        TURN.set(turn);
        match routine() {
            Ok(first) if turn == 0 => results = first,
            Ok(later) => results.iter_mut().zip(later).for_each(|(all, own)| all.extend(own)),
            Err(Reported) => {
                in_matrix(turn);
                results.clear();
                break;
            }
        }
    }
    BATCH.set(1);
    *outputs() = results;
}
