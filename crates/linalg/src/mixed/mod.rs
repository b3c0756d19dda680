//! The f64 side of work whose n³ part runs on a GPU in f32. The matrix passes through a block of rows at a time, and is
//! never held whole. `NoConvergence` means that the result would be less accurate than promised, and leaves the call to
//! the CPU, which also finds any fault in the input.

pub mod centring;
pub mod refinement;

use crate::failure::{Failure, Result};

fn require(holds: bool) -> Result {
    if holds { Ok(()) } else { Err(Failure::NoConvergence) }
}
