//! A call on arrays as it crosses from JavaScript, for either backend. `src/js` has checked types already, so sizes are
//! non-negative integers. No export is `async`, since that would hold its borrows until it ends.
#![cfg(target_arch = "wasm32")]

mod call;
pub mod convert;
#[cfg(debug_assertions)]
mod panics;
pub mod probes;

pub use call::{Backend, Call, Work};
