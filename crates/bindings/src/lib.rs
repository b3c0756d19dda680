//! The exports for calls on arrays, which both f32 modules have. `src/js` has checked types already, so sizes are
//! non-negative integers. No export is `async`, since that would hold its borrows until it ends.
#![cfg(target_arch = "wasm32")]

mod calibrate;
mod call;
pub mod convert;
mod engine;
#[cfg(debug_assertions)]
mod panics;
mod stream;
pub mod worker;

pub use engine::Engine;
pub use stream::stream;
